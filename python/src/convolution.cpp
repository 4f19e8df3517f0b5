#include "tilery/convolution.h"

#include <functional>

#include "casters.h"
#include "module.h"
#include "tilery/names.h"

namespace tilery::python {
namespace {

/// The keywords that all windowed functions share.
WindowOptions window_options(const std::string& operation, nb::handle stride, const Shape& dilation,
                             nb::handle padding, const char* mode, nb::handle value, DType dtype) {
  WindowOptions options{.dilation = dilation};
  if (!stride.is_none()) options.stride = to_integers(stride);
  if (nb::isinstance<nb::str>(padding)) {
    options.padding = to_choice(padding_from_name, nb::borrow<nb::str>(padding).c_str(),
                                operation + ": padding", "valid, same, full or widths");
  } else {
    options.padding = to_widths(padding, operation);
  }
  options.mode =
      to_choice(pad_mode_from_name, mode, operation + ": mode", "constant, edge, reflect or wrap");
  if (!value.is_none()) options.value = to_scalar(value, dtype);
  return options;
}

/// Defines `name(x, second, *, stride, dilation, padding, mode, constant_values, last)`.
template <class Second, class Last>
void define_windowed(nb::module_& module, const char* name, const char* second, const auto& last,
                     std::function<Tensor(const Tensor&, const Second&, WindowOptions, Last)> call,
                     const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, const Second& other, nb::handle stride, const Shape& dilation,
          nb::handle padding, const char* mode, nb::handle value, Last extra) {
        return call(x, other,
                    window_options(name, stride, dilation, padding, mode, value, x.dtype()), extra);
      },
      "x"_a, nb::arg(second), nb::kw_only(), "stride"_a = nb::none(), "dilation"_a = 1,
      "padding"_a = "valid", "mode"_a = "constant", "constant_values"_a = nb::none(), last, doc);
}

template <class Second>
void define_along_axes(nb::module_& module, const char* name, const char* second,
                       Tensor (*function)(const Tensor&, const Second&, const WindowOptions&),
                       const char* doc) {
  define_windowed<Second, Axes>(
      module, name, second, "axis"_a = nb::none(),
      [=](const Tensor& x, const Second& other, WindowOptions options, Axes axes) {
        options.axes = std::move(axes);
        return function(x, other, options);
      },
      doc);
}

}  // namespace

void bind_convolution(nb::module_& module) {
  define_along_axes(module, "correlate", "kernel", correlate,
                    "The sum of each window times `conj(kernel)`, by default along the last axes. "
                    "`padding` is 'valid', 'same', 'full' or widths, and `mode` is as for `pad`.");
  define_along_axes(module, "convolve", "kernel", convolve,
                    "The sum of each window times the flipped `kernel`. See `correlate`.");
  define_windowed<Tensor, std::int64_t>(
      module, "conv", "weights", "groups"_a = 1, conv,
      "As PyTorch's `conv2d`, in any number of dimensions: (batch, in, *space) and (out, in / "
      "groups, *window) give (batch, out, *positions).");
  define_along_axes(module, "extract_patches", "window", extract_patches,
                    "Every window. Positions replace the axes, and the window's own come last.");
  define_along_axes(module, "max_pool", "window", max_pool,
                    "The largest element of each window. The stride is by default the window.");
  define_along_axes(module, "min_pool", "window", min_pool,
                    "The smallest element of each window. The stride is by default the window.");
  define_along_axes(module, "sum_pool", "window", sum_pool,
                    "The sum of each window. The stride is by default the window.");
  define_along_axes(
      module, "avg_pool", "window", avg_pool,
      "The mean of each window. Constant padding counts only if it is given a value.");
  module.def("inflate", inflate, "x"_a, "strides"_a,
             "Puts `stride - 1` zeros between the neighbours along each axis.");
}

}  // namespace tilery::python
