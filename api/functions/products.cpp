#include <fmt/core.h>

#include "api/table.h"
#include "tilery/contraction.h"
#include "tilery/convolution.h"

namespace tilery::api {
namespace {

/// A count, or the axes of each operand.
using SummedAxes = std::variant<int, std::vector<Axes>>;

SummedAxes read_summed_axes(const Argument& argument) {
  if (argument.form() != Argument::Form::sequence) return argument.axis();
  std::vector<Axes> pair;
  argument.for_each([&](const Argument& item) { pair.push_back(read_axes(item)); });
  if (pair.size() == 2) return pair;
  throw ValueError(
      fmt::format("tensordot: axes must be a count or a pair, not {} entries", pair.size()));
}

using WindowPadding = decltype(WindowOptions::padding);

WindowPadding read_window_padding(const Argument& argument) {
  if (argument.form() != Argument::Form::text) return read_widths(argument);
  return read_choice(argument, padding_from_name, "valid, same, full or widths");
}

/// What the padding holds, or as in NumPy and SciPy how wide it is.
using WindowMode = std::variant<PadMode, Padding>;

WindowMode read_window_mode(const Argument& argument) {
  if (const auto padding = padding_from_name(argument.text())) return *padding;
  return read_pad_mode(argument);
}

void set_mode(WindowOptions& options, WindowMode mode) {
  if (const auto* contents = std::get_if<PadMode>(&mode)) {
    options.mode = *contents;
    return;
  }
  const auto* named = std::get_if<Padding>(&options.padding);
  if (named == nullptr || *named != Padding::valid) {
    throw ValueError("a mode of valid, same or full names the padding, so give only one of them");
  }
  options.padding = std::get<Padding>(mode);
}

}  // namespace

template <>
inline constexpr auto kind<SummedAxes> = Kind{"int | Sequence[Integers]", read_summed_axes};
template <>
inline constexpr auto kind<WindowPadding> =
    Kind{"str | Integers | Sequence[Integers]", read_window_padding};
template <>
inline constexpr auto kind<WindowMode> = Kind{"str", read_window_mode};

namespace {

void add_contractions(Family& f) {
  f.add("matmul(x1, x2)",
        "`x1 @ x2`: multiplies the matrices in the last two axes and broadcasts the rest.", matmul);
  f.add("dot(x1, x2)",
        "As NumPy's: sums products over the last axis of `x1` and the last but one of `x2`.", dot);
  f.add("outer(x1, x2)", "All products of the flattened `x1` and `x2`.", outer);
  f.add("vecdot(x1, x2, *, axis=-1)",
        "The sum of `conj(x1) * x2` along an axis. The others broadcast.", vecdot);
  f.add("tensordot(x1, x2; axes=2)",
        "Sums products over the last `axes` axes of `x1` and the first of `x2`, or over a pair of "
        "lists of axes.",
        [](Tensor a, Tensor b, SummedAxes axes) {
          const auto* pair = std::get_if<std::vector<Axes>>(&axes);
          return pair ? tensordot(a, b, pair->front(), pair->back())
                      : tensordot(a, b, std::get<int>(axes));
        });
  f.add("einsum(subscripts, *operands)",
        "Einstein's notation as NumPy writes it, such as '...ij,...jk->...ik'.",
        [](std::string subscripts, Tensors operands) { return einsum(subscripts, operands); });
  f.add("trace(x; offset=0, axis1=-2, axis2=-1, dtype=None)",
        "The sum of a diagonal, by default of the last two axes.",
        [](Tensor x, std::int64_t offset, int axis1, int axis2, std::optional<DType> dtype) {
          return trace(x, {offset, axis1, axis2, dtype});
        });
}

/// `head` is the signature before the keywords that these functions share, and `last` comes after.
template <class Second, class Last, class Call>
void add_windowed(Family& f, std::string_view head, std::string_view last, std::string_view doc,
                  Call call) {
  f.add(fmt::format("{}, *, stride=None, dilation=1, padding='valid', mode='constant', "
                    "constant_values=None, {})",
                    head, last),
        doc,
        [=](Tensor x, Second second, std::optional<Shape> stride, Shape dilation,
            WindowPadding padding, WindowMode mode, std::optional<Number> value, Last extra) {
          WindowOptions options{stride.value_or(Shape()), dilation, padding};
          set_mode(options, mode);
          if (value) options.value = value->in(x.dtype());
          return call(x, second, options, extra);
        });
}

template <class Second>
void add_sliding(Family& f, std::string name, std::string_view doc,
                 Tensor (*slide)(const Tensor&, const Second&, const WindowOptions&)) {
  add_windowed<Second, Axes>(
      f, name + (std::same_as<Second, Tensor> ? "(x, kernel" : "(x, window"), "axis=None", doc,
      [=](const Tensor& x, const Second& second, WindowOptions options, const Axes& axes) {
        options.axes = axes;
        return slide(x, second, options);
      });
}

void add_convolutions(Family& f) {
  add_sliding(f, "correlate",
              "The sum of each window times `conj(kernel)`, by default along the last axes. "
              "`padding` is 'valid', 'same', 'full' or widths, and `mode` is as for `pad`. As in "
              "SciPy, `mode` may name the padding instead.",
              correlate);
  add_sliding(f, "convolve", "The sum of each window times the flipped `kernel`. See `correlate`.",
              convolve);
  add_windowed<Tensor, std::int64_t>(
      f, "conv(x, weights", "groups=1",
      "As PyTorch's `conv2d`, in any number of dimensions: (batch, in, *space) and (out, in / "
      "groups, *window) give (batch, out, *positions).",
      conv);
  add_sliding(f, "extract_patches",
              "Every window. Positions replace the axes, and the window's own come last.",
              extract_patches);
  add_sliding(f, "max_pool",
              "The largest element of each window. The stride is by default the window.", max_pool);
  add_sliding(f, "min_pool",
              "The smallest element of each window. The stride is by default the window.",
              min_pool);
  add_sliding(f, "sum_pool", "The sum of each window. The stride is by default the window.",
              sum_pool);
  add_sliding(f, "avg_pool",
              "The mean of each window. Constant padding counts only if it is given a value.",
              avg_pool);
  f.add("inflate(x, strides)", "Puts `stride - 1` zeros between the neighbours along each axis.",
        inflate);
}

}  // namespace

void add_products(Table& table) {
  add_contractions(table.emplace_back("[Products](contraction.md)", "contraction.h"));
  add_convolutions(table.emplace_back("[Convolution](convolution.md)", "convolution.h"));
}

}  // namespace tilery::api
