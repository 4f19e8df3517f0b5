#include "tilery/sorting.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

void define_sort(nb::module_& module, const char* name,
                 Tensor (*order)(const Tensor&, const SortOptions&), const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, Axis axis, bool descending, bool stable) {
        return order(x, {axis, descending, stable});
      },
      "x"_a, nb::kw_only(), "axis"_a = -1, "descending"_a = false, "stable"_a = true, doc);
}

void bind_unique(nb::module_& module) {
  module.def("_unique_all", [](const Tensor& x) {
    const auto [values, indices, inverse_indices, counts] = unique_all(x);
    return Tensors{values, indices, inverse_indices, counts};
  });
  module.def("_unique_counts", [](const Tensor& x) {
    const auto [values, counts] = unique_counts(x);
    return Tensors{values, counts};
  });
  module.def("_unique_inverse", [](const Tensor& x) {
    const auto [values, inverse_indices] = unique_inverse(x);
    return Tensors{values, inverse_indices};
  });
  module.def("unique_values", unique_values, "x"_a,
             "The distinct elements, ascending. Each NaN is distinct.");
}

}  // namespace

void bind_sorting(nb::module_& module) {
  define_sort(module, "sort", sort, "The elements in order along an axis. NaN is the greatest.");
  define_sort(module, "argsort", argsort, "The positions along an axis that sort the elements.");
  module.def(
      "searchsorted",
      [](OperandArgument x1, OperandArgument x2, const char* side, OperandArgument sorter) {
        return searchsorted(to_tensor(x1), to_operand(x2, x1),
                            {to_choice(side_from_name, side, "searchsorted: side", "left or right"),
                             unless_none<Tensor, to_tensor>(sorter)});
      },
      "x1"_a, "x2"_a, nb::kw_only(), "side"_a = "left", "sorter"_a = nb::none(),
      "Where each of `x2` would be inserted in the ascending vector `x1`, or in `x1[sorter]`.");
  bind_unique(module);
  module.def(
      "median",
      [](const Tensor& x, const Axes& axes, bool keepdims) { return median(x, {axes, keepdims}); },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false,
      "The middle element, or the mean of the middle two; NaN wins.");
  module.def(
      "quantile",
      [](const Tensor& x, OperandArgument q, const Axes& axes, bool keepdims) {
        return quantile(x, to_operand(q, nb::none()), {axes, keepdims});
      },
      "x"_a, "q"_a, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false,
      "Interpolates linearly between the sorted elements. The axes of `q` come first; NaN wins.");
}

}  // namespace tilery::python
