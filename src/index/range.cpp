#include "index/range.h"

namespace tilery::index {
namespace {

Bounds range(const Atom& atom, const Extents& extents) {
  if (atom.kind == Atom::Kind::variable) return {0, extents[atom.var] - 1};
  const auto [low, high] = range(atom.operand, extents);
  const auto bound = atom.bound;
  if (atom.kind == Atom::Kind::clamp) return {min(max(low, 0), bound), min(max(high, 0), bound)};
  const Bounds periods{floor_div(low, bound), floor_div(high, bound)};
  if (atom.kind == Atom::Kind::floor_div) return periods;
  // The two ends bound a mod only while it does not wrap between them.
  if (periods.min != periods.max) return {0, bound - 1};
  return {floor_mod(low, bound), floor_mod(high, bound)};
}

}  // namespace

Bounds range(const Expr& expr, const Extents& extents) {
  Bounds sum{expr.constant(), expr.constant()};
  for (const auto& [coefficient, atom] : expr.terms()) {
    const auto [low, high] = range(*atom, extents);
    sum.min += coefficient * (coefficient > 0 ? low : high);
    sum.max += coefficient * (coefficient > 0 ? high : low);
  }
  return sum;
}

Integer magnitude(const Expr& expr, const Extents& extents) {
  Integer sum = absolute(expr.constant());
  Integer inner = 0;
  for (const auto& [coefficient, atom] : expr.terms()) {
    const auto [low, high] = range(*atom, extents);
    const auto largest = max(max(-low, high), 1);
    sum = saturating_add(sum, saturating_mul(absolute(coefficient), largest));
    inner = max(max(inner, atom->bound), magnitude(atom->operand, extents));
  }
  return max(sum, inner);
}

}  // namespace tilery::index
