#include "tilery/indexing.h"

#include <nanobind/stl/optional.h>

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

using ScatterAt = Tensor (*)(const Tensor&, const Indices&, const Operand&);
using ScatterAlong = Tensor (*)(const Tensor&, const Tensor&, const Operand&, int);

/// Of lent memory, only the part is copied.
Tensor part_of(nb::handle x, const std::function<Tensor(const Tensor&)>& pick) {
  TensorObject* object = as_tensor_object(x);
  return object != nullptr ? object->shared.value(pick) : pick(to_tensor(x));
}

void bind_scatter(nb::module_& module, const char* name, ScatterAt at, ScatterAlong along,
                  const std::string& summary) {
  module.def(
      name,
      [=](const Tensor& x, nb::handle indices, OperandArgument values, MaybeAxis axis) {
        const Operand source = to_operand(values, to_python(x));
        return axis ? along(x, to_index_tensor(indices), source, *axis)
                    : at(x, to_indices(indices), source);
      },
      "x"_a, "indices"_a.none(), "values"_a, nb::kw_only(), "axis"_a = nb::none(),
      nb::sig((std::string("def ") + name +
               "(x: ArrayLike, indices: Key, values: ArrayLike, *, axis: int | None = None) -> "
               "Tensor")
                  .c_str()),
      (summary + " The places are `x[indices]`, or with an axis those of `take_along_axis`.")
          .c_str());
}

}  // namespace

void bind_indexing(nb::module_& module) {
  module.def(
      "take",
      [](OperandArgument x, OperandArgument indices, MaybeAxis axis) {
        const Tensor places = to_index_tensor(indices);
        return part_of(x, [&](const Tensor& whole) { return take(whole, places, axis); });
      },
      "x"_a, "indices"_a, nb::kw_only(), "axis"_a = nb::none(),
      "The elements at `indices` along an axis. Without an axis, flattens first.");
  module.def(
      "take_along_axis",
      [](OperandArgument x, OperandArgument indices, Axis axis) {
        const Tensor places = to_index_tensor(indices);
        return part_of(x,
                       [&](const Tensor& whole) { return take_along_axis(whole, places, axis); });
      },
      "x"_a, "indices"_a, nb::kw_only(), "axis"_a = -1,
      "From each line along an axis, the elements at that line's own `indices`.");
  module.def(
      "nonzero",
      [](const Tensor& x) -> nb::typed<nb::tuple, TensorObject, nb::ellipsis> {
        return nb::tuple(to_python(nonzero(x)));
      },
      "x"_a, "For each axis, where the elements that are not zero lie. It evaluates `x`.");
  bind_scatter(module, "scatter", scatter, scatter,
               "`x` with `values` in some places; of several for one place the last wins.");
  bind_scatter(module, "scatter_add", scatter_add, scatter_add,
               "`x` with every value added to its place, like NumPy's `add.at`.");
  bind_scatter(module, "scatter_min", scatter_min, scatter_min,
               "`x` with each place lowered to the least of its values.");
  bind_scatter(module, "scatter_max", scatter_max, scatter_max,
               "`x` with each place raised to the greatest of its values.");
  module.def(
      "bincount",
      [](OperandArgument x, const std::optional<OperandArgument>& weights, std::int64_t minlength) {
        return bincount(to_index_tensor(x),
                        {weights ? std::optional(to_tensor(*weights)) : std::nullopt, minlength});
      },
      "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
      "How often each of 0, 1, ..., max(x) occurs in a vector, or the sum of its weights.");
}

}  // namespace tilery::python
