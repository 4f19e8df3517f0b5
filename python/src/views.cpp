#include "tilery/views.h"

#include "casters.h"
#include "module.h"
#include "tilery/names.h"

namespace tilery::python {
namespace {

Tensor padded(const Tensor& x, nb::handle widths, const char* mode, NumberArgument value) {
  return pad(x, to_widths(widths, "pad"),
             {to_choice(pad_mode_from_name, mode, "pad: mode", "constant, edge, reflect or wrap"),
              to_scalar(value, x.dtype())});
}

Tensor rolled(const Tensor& x, const Shape& shifts, const Axes& axes) {
  return shifts.size() == 1 ? roll(x, shifts[0], axes) : roll(x, shifts, axes);
}

Tensor repeated(const Tensor& x, OperandArgument repeats, MaybeAxis axis) {
  return is_plain_number(repeats) ? repeat(x, to_integer(repeats), axis)
                                  : repeat(x, to_index_tensor(repeats), axis);
}

void bind_shapes(nb::module_& module) {
  module.def(
      "reshape",
      [](const Tensor& x, const Shape& shape, nb::handle /*copy*/) { return reshape(x, shape); },
      "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
      "The same elements in row-major order. One extent may be -1. Tensors are values, so `copy` "
      "changes nothing.");
  module.def(
      "expand_dims", [](const Tensor& x, Axis axis) { return expand_dims(x, axis); }, "x"_a,
      "axis"_a = 0, "Inserts an axis of extent 1.");
  module.def("squeeze", squeeze, "x"_a, "axis"_a = nb::none(),
             "Drops axes of extent 1; by default all of them.");
  module.def("broadcast_to", broadcast_to, "x"_a, "shape"_a,
             "Repeats `x` along its missing and unit axes.");
  module.def(
      "broadcast_arrays",
      [](const nb::args& arrays) { return broadcast_arrays(to_tensors(arrays)); },
      nb::sig("def broadcast_arrays(*arrays: ArrayLike) -> list[Tensor]"),
      "Each tensor in the shape that all broadcast to.");
  module.def("permute_dims", permute_dims, "x"_a, "axes"_a = nb::none(),
             "Reorders the axes; by default reverses them.");
  module.def("matrix_transpose", matrix_transpose, "x"_a, "Swaps the last two axes.");
  module.def("moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a,
             "Moves axes, and keeps the order of the rest.");
}

void bind_joins(nb::module_& module) {
  module.def("concat", concat, "arrays"_a, nb::kw_only(), "axis"_a.none() = 0,
             "Joins tensors along an axis; with None, flattened.");
  module.def(
      "stack", [](const Tensors& arrays, Axis axis) { return stack(arrays, axis); }, "arrays"_a,
      nb::kw_only(), "axis"_a = 0, "Joins tensors of one shape along a new axis.");
  module.def(
      "unstack",
      [](const Tensor& x, Axis axis) -> nb::typed<nb::tuple, TensorObject, nb::ellipsis> {
        return nb::tuple(to_python(unstack(x, axis)));
      },
      "x"_a, nb::kw_only(), "axis"_a = 0, "The slices along an axis.");
}

}  // namespace

void bind_views(nb::module_& module) {
  bind_shapes(module);
  bind_joins(module);
  module.def("flip", flip, "x"_a, nb::kw_only(), "axis"_a = nb::none(),
             "Reverses axes; by default all.");
  module.def("roll", rolled, "x"_a, "shift"_a, nb::kw_only(), "axis"_a = nb::none(),
             "Shifts elements, wrapping round. Without an axis, as if flattened.");
  module.def("repeat", repeated, "x"_a, "repeats"_a, nb::kw_only(), "axis"_a = nb::none(),
             "Repeats each element, by one count or by its own. Without an axis, flattens first.");
  module.def("tile", tile, "x"_a, "repetitions"_a, "Repeats the whole tensor along each axis.");
  module.def("pad", padded, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(),
             "constant_values"_a = 0,
             "Adds borders as NumPy does. `mode` is 'constant', 'edge', 'reflect' or 'wrap'.");
  module.def(
      "diagonal",
      [](const Tensor& x, std::int64_t offset, Axis axis1, Axis axis2) {
        return diagonal(x, {offset, axis1, axis2});
      },
      "x"_a, nb::kw_only(), "offset"_a = 0, "axis1"_a = -2, "axis2"_a = -1,
      "Drops two axes and appends their diagonal.");
  module.def(
      "sliding_window_view", sliding_window_view, "x"_a, "window_shape"_a, "axis"_a = nb::none(),
      "Every window of a shape. Positions replace the axes, and the window's own come last.");
}

}  // namespace tilery::python
