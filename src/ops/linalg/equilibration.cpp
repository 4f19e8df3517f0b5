#include "ops/linalg/equilibration.h"

#include "kernels/linalg/portable/matrices.h"
#include "ops/scaling.h"
#include "tilery/evaluation.h"
#include "tilery/reductions.h"

namespace tilery::ops {

Tensor Equilibration::centres_of(const Tensor& sides) const {
  const Tensor exponents = exponents_of(sides) - rows;
  const Tensor top = max(exponents, {1, true});
  const Tensor bottom = min(where(sides == 0, top, exponents), {1, true});
  const int highest = exponent_range(sides.dtype()) - linalg::solution_headroom;
  return maximum((top + bottom) >> 1, top - highest);
}

std::optional<Equilibration> equilibrate(const Tensor& a, const std::optional<Tensor>& sides) {
  const auto has_excess = [](const Tensor& x, int axis) {
    return any(excess_exponents(x, axis) != 0, {{1, 2}, true});
  };
  Tensor is_needed = has_excess(a, 1) | has_excess(a, 2);
  if (sides) is_needed = is_needed | has_excess(*sides, 1);
  if (!any(is_needed).item<bool>()) return std::nullopt;
  const Tensor exponents = exponents_of(a);
  const auto largest = [](const Tensor& x, int axis) { return max(x, {axis, true}); };
  const auto sum_left = [&](const Equilibration& way) {
    return sum(where(a == 0, 0, exponents - way.rows - way.columns), {{1, 2}, true});
  };
  const Tensor of_rows = largest(exponents, 2);
  const Tensor of_columns = largest(exponents, 1);
  const Equilibration rows_first{of_rows, largest(exponents - of_rows, 1)};
  const Equilibration columns_first{largest(exponents - of_columns, 2), of_columns};
  eval(rows_first.rows, rows_first.columns, columns_first.rows, columns_first.columns);
  // Where there are zeros, the order matters. The one wins that leaves the other elements larger.
  const Tensor turns = sum_left(columns_first) > sum_left(rows_first);
  const Tensor rows = where(is_needed, where(turns, columns_first.rows, rows_first.rows), 0);
  const Tensor columns =
      where(is_needed, where(turns, columns_first.columns, rows_first.columns), 0);
  eval(rows, columns);
  return Equilibration{rows, columns};
}

}  // namespace tilery::ops
