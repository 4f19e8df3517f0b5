#include "index/extremes.h"
#include "index/simplify.h"

namespace tilery::index {
namespace {

/// Looks for the greatest step up and down, unless `trend` rules one out.
Monotonicity follow(const Expr& expr, Var var, Enclosure::Trend trend, Extents extents) {
  if (!trend.may_rise && !trend.may_fall) return Monotonicity::constant;
  Map next = identity_map(extents.size());
  next[var] += 1;
  extents[var] -= 1;
  const Expr step = substitute(expr, next) - expr;
  const Peak up = trend.may_rise ? peak(step, 1, extents) : Peak{};
  const Peak down = trend.may_fall ? peak(step, -1, extents) : Peak{};
  if (down.bound <= 0) return up.bound <= 0 ? Monotonicity::constant : Monotonicity::increasing;
  if (up.bound <= 0) return Monotonicity::decreasing;
  return up.attained > 0 && down.attained > 0 ? Monotonicity::neither : Monotonicity::unknown;
}

}  // namespace

std::vector<Monotonicity> monotonicity(const Expr& expr, const Extents& extents) {
  // Throws if a value may overflow.
  range(expr, extents);
  Enclosure enclosure(expr, 1);
  std::vector<Range> box;
  for (const Var var : enclosure.variables()) box.push_back({0, extents[var] - 1});
  enclosure.upper_bound(box);
  std::vector answers(extents.size(), Monotonicity::constant);
  for (std::size_t i = 0; i < box.size(); ++i) {
    const Var var = enclosure.variables()[i];
    answers[var] = follow(expr, var, enclosure.trends()[i], extents);
  }
  return answers;
}

}  // namespace tilery::index
