#include "ops/linalg/factoring.h"
#include "ops/scaling.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

Equilibration equilibrate(plan::Lowering& lowering, const Tensor& a, const Tensor& is_needed) {
  const Tensor exponents = exponents_of(a);
  const auto largest = [](const Tensor& x, int axis) { return max(x, {axis, true}); };
  const auto sum_left = [&](const Equilibration& way) {
    return sum(where(a == 0, 0, exponents - way.rows - way.columns), {{1, 2}, true});
  };
  const Tensor of_rows = largest(exponents, 2);
  const Tensor of_columns = largest(exponents, 1);
  const Equilibration rows_first{of_rows, largest(exponents - of_rows, 1), is_needed};
  const Equilibration columns_first{largest(exponents - of_columns, 2), of_columns, is_needed};
  lowering.store({rows_first.rows, rows_first.columns, columns_first.rows, columns_first.columns});
  // Where there are zeros, the order matters. The one wins that leaves the other elements larger.
  const Tensor turns = sum_left(columns_first) > sum_left(rows_first);
  const Tensor rows = where(is_needed, where(turns, columns_first.rows, rows_first.rows), 0);
  const Tensor columns =
      where(is_needed, where(turns, columns_first.columns, rows_first.columns), 0);
  lowering.store({rows, columns});
  return {rows, columns, is_needed};
}

}  // namespace

Tensor Equilibration::centres_of(const Tensor& sides) const {
  const Tensor exponents = exponents_of(sides) - rows;
  const Tensor top = max(exponents, {1, true});
  const Tensor bottom = min(where(sides == 0, top, exponents), {1, true});
  const int highest = exponent_range(sides.dtype()) - linalg::solution_headroom;
  return where(is_needed, maximum((top + bottom) >> 1, top - highest), 0);
}

void equilibrated(const Factoring& factoring, const Tensor& a, const std::optional<Tensor>& sides,
                  const std::function<void(const std::optional<Equilibration>&)>& work) {
  const auto unscaled = [&] { work(std::nullopt); };
  if (factoring.is_ordinary()) return unscaled();
  const auto has_excess = [](const Tensor& x, int axis) {
    return any(excess_exponents(x, axis) != 0, {{1, 2}, true});
  };
  Tensor is_needed = has_excess(a, 1) | has_excess(a, 2);
  if (sides) is_needed = is_needed | has_excess(*sides, 1);
  plan::Lowering& lowering = factoring.lowering();
  lowering.store({is_needed});
  lowering.branch(any(is_needed), [&] { work(equilibrate(lowering, a, is_needed)); }, unscaled);
}

}  // namespace tilery::ops
