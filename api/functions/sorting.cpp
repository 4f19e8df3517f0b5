#include "tilery/sorting.h"

#include "api/table.h"

namespace tilery::api {
namespace {

Side read_side(const Argument& argument) {
  return read_choice(argument, side_from_name, "left or right");
}

/// The one method of `quantile`, which code that was written for NumPy may name.
struct Linear {};

Linear read_quantile_method(const Argument& argument) {
  if (argument.text() != "linear") refuse_choice(argument, "linear");
  return {};
}

}  // namespace

template <>
inline constexpr auto kind<Linear> = Kind{"str", read_quantile_method};
template <>
inline constexpr auto kind<Side> = Kind{"str", read_side};

void add_sorting(Table& table) {
  Family& f = table.emplace_back("[Sorting](sorting.md)", "sorting.h");
  const auto add_sort = [&](std::string name, std::string_view doc, decltype(&sort) order) {
    f.add(name + "(x; axis=-1, *, descending=False, stable=True)", doc,
          [=](Tensor x, int axis, bool descending, bool stable) {
            return order(x, {axis, descending, stable});
          });
  };
  add_sort("sort", "The elements in order along an axis. NaN is the greatest.", sort);
  add_sort("argsort", "The positions along an axis that sort the elements.", argsort);
  f.add("searchsorted(x1, x2; side='left', sorter=None)",
        "Where each of `x2` would be inserted in the ascending vector `x1`, or in `x1[sorter]`.",
        [](Tensor x1, Operand x2, Side side, std::optional<Tensor> sorter) {
          return searchsorted(x1, x2, {side, sorter});
        });
  f.add("unique_values(x)", "The distinct elements, ascending. Each NaN is distinct.",
        unique_values);
  f.add("unique_counts(x) -> UniqueCountsResult(values, counts)",
        "`unique_values`, and how often each occurs.", [](Tensor x) {
          const auto [values, counts] = unique_counts(x);
          return Tensors{values, counts};
        });
  f.add("unique_inverse(x) -> UniqueInverseResult(values, inverse_indices)",
        "`unique_values`, and the place of each element of `x` among them.", [](Tensor x) {
          const auto [values, inverse_indices] = unique_inverse(x);
          return Tensors{values, inverse_indices};
        });
  f.add("unique_all(x) -> UniqueAllResult(values, indices, inverse_indices, counts)",
        "`unique_values`, the first flat position of each, the inverse and the counts.",
        [](Tensor x) {
          const auto [values, indices, inverse_indices, counts] = unique_all(x);
          return Tensors{values, indices, inverse_indices, counts};
        });
  f.add("median(x; axis=None, *, keepdims=False)",
        "The middle element, or the mean of the middle two; NaN wins.",
        [](Tensor x, Axes axes, bool keepdims) { return median(x, {axes, keepdims}); });
  f.add("quantile(x, q; axis=None, *, method='linear', keepdims=False)",
        "Interpolates linearly between the sorted elements. The axes of `q` come first; NaN wins.",
        [](Tensor x, Operand q, Axes axes, Linear /*method*/, bool keepdims) {
          return quantile(x, q, {axes, keepdims});
        });
}

}  // namespace tilery::api
