#include "index/range.h"

#include <algorithm>
#include <cstdlib>

#include "core/checked.h"

namespace tilery::index {
namespace {

Range range(const Atom& atom, const Extents& extents) {
  if (atom.kind == Atom::Kind::variable) return {0, extents[atom.var] - 1};
  const auto [low, high] = range(atom.operand, extents);
  const auto bound = atom.bound;
  if (atom.kind == Atom::Kind::clamp) {
    return {std::clamp<std::int64_t>(low, 0, bound), std::clamp<std::int64_t>(high, 0, bound)};
  }
  const Range periods{tilery::floor_div(low, bound), tilery::floor_div(high, bound)};
  if (atom.kind == Atom::Kind::floor_div) return periods;
  // The two ends bound a mod only while it does not wrap between them.
  if (periods.min != periods.max) return {0, bound - 1};
  return {floor_mod(low, bound), floor_mod(high, bound)};
}

}  // namespace

Range range(const Expr& expr, const Extents& extents) {
  Range sum{expr.constant(), expr.constant()};
  for (const auto& [coefficient, atom] : expr.terms()) {
    const auto [low, high] = range(*atom, extents);
    sum.min = checked_add(sum.min, checked_mul(coefficient, coefficient > 0 ? low : high));
    sum.max = checked_add(sum.max, checked_mul(coefficient, coefficient > 0 ? high : low));
  }
  return sum;
}

std::int64_t magnitude(const Expr& expr, const Extents& extents) {
  std::int64_t sum = std::abs(expr.constant());
  std::int64_t inner = 0;
  for (const auto& [coefficient, atom] : expr.terms()) {
    const auto [low, high] = range(*atom, extents);
    const auto largest = std::max<std::int64_t>({-low, high, 1});
    sum = saturating_add(sum, saturating_mul(std::abs(coefficient), largest));
    inner = std::max({inner, atom->bound, magnitude(atom->operand, extents)});
  }
  return std::max(sum, inner);
}

}  // namespace tilery::index
