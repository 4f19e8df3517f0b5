#include "index/extremes.h"

#include <algorithm>
#include <optional>

namespace tilery::index {
namespace {

/// A few milliseconds.
constexpr std::int64_t work_limit = 1 << 19;

/// Sums that share no variable, so that their maxima add up. The constant is left out.
std::vector<Expr> independent_parts(const Expr& expr) {
  std::vector<Expr> parts;
  for (const Term& term : expr.terms()) {
    Expr joined(term);
    std::erase_if(parts, [&](const Expr& part) {
      const bool shares = (part.variables() & term.atom->variables).any();
      if (shares) joined += part;
      return shares;
    });
    parts.push_back(std::move(joined));
  }
  return parts;
}

/// slope * x + jump * ((a * x + b) floordiv m)
struct Staircase {
  Wide slope;
  Wide jump;
  Wide a;
  Wide b;
  Wide m;
};

/// Points of [0, n) among which the maximum lies. Only one end of each stair can hold it, and those
/// ends are a staircase again, with a and m swapped as in Euclid's algorithm.
std::vector<Wide> peak_candidates(Staircase stairs, Wide n) {
  if (n == 1) return {0};
  auto [slope, jump, a, b, m] = stairs;
  const Wide whole = floor_quotient(a, m);
  slope += jump * whole;
  a -= whole * m;
  b -= floor_quotient(b, m) * m;
  std::vector<Wide> points;
  if (const Wide jumps = (a * (n - 1) + b) / m; jumps > 0) {
    // Jump y follows the point (m y + m - b - 1) floordiv a.
    const Wide shift = m - b - 1 + (slope < 0 ? a : 0);
    points = peak_candidates({jump, slope, m, shift, a}, jumps);
    for (Wide& point : points) point = (m * point + shift) / a;
  }
  points.push_back(slope < 0 ? 0 : n - 1);
  return points;
}

/// If `sign * part` has one variable and one division.
std::optional<Staircase> as_staircase(const Expr& part, int sign) {
  const auto& terms = part.terms();
  const Atom& atom = *terms.back().atom;
  if (part.variables().count() != 1 || atom.size != 2 || part.size() > 3 ||
      atom.kind == Atom::Kind::clamp) {
    return std::nullopt;
  }
  const Wide slope = terms.size() == 2 ? Wide{terms[0].coefficient} * sign : 0;
  const Wide factor = Wide{terms.back().coefficient} * sign;
  const Wide a = atom.operand.terms()[0].coefficient;
  const Wide b = atom.operand.constant();
  if (atom.kind == Atom::Kind::floor_div) return Staircase{slope, factor, a, b, atom.bound};
  // y mod m = y - m (y floordiv m)
  return Staircase{slope + factor * a, -factor * Wide{atom.bound}, a, b, atom.bound};
}

Peak sum_peak(const Expr& expr, int sign, const Extents& extents, std::int64_t work);

Peak part_peak(const Expr& part, int sign, const Extents& extents, std::int64_t work) {
  const auto& [coefficient, atom] = part.terms().front();
  if (part.terms().size() == 1 && atom->kind != Atom::Kind::mod) {
    const Wide factor = Wide{coefficient} * sign;
    if (atom->kind == Atom::Kind::variable) {
      const Wide most = std::max<Wide>(factor * Wide{extents[atom->var] - 1}, 0);
      return {most, most};
    }
    // A floordiv or a clamp has its extremes where its operand does.
    const int inner_sign = factor > 0 ? 1 : -1;
    const Peak inner = sum_peak(atom->operand, inner_sign, extents, work);
    const auto apply = [&](Wide value) {
      const auto operand = static_cast<std::int64_t>(value * inner_sign);
      return factor * Wide{index::apply(atom->kind, operand, atom->bound)};
    };
    return {apply(inner.attained), apply(inner.bound)};
  }
  const auto stairs = as_staircase(part, sign);
  if (!stairs) return search_peak(part, sign, extents, work);
  Enclosure function(part, sign);
  std::vector<Wide> values = peak_candidates(*stairs, extents[function.variables()[0]]);
  for (Wide& x : values) x = function.value({{static_cast<std::int64_t>(x)}});
  const Wide most = std::ranges::max(values);
  return {most, most};
}

Peak sum_peak(const Expr& expr, int sign, const Extents& extents, std::int64_t work) {
  const Wide constant = Wide{expr.constant()} * sign;
  Peak sum{constant, constant};
  const auto parts = independent_parts(expr);
  const auto hard = std::ranges::count_if(parts, [](const Expr& x) { return !x.is_affine(); });
  for (const Expr& part : parts) {
    const auto [attained, bound] =
        part_peak(part, sign, extents, work / std::max<std::int64_t>(hard, 1));
    sum.attained += attained;
    sum.bound += bound;
  }
  return sum;
}

}  // namespace

Peak peak(const Expr& expr, int sign, const Extents& extents) {
  return sum_peak(expr, sign, extents, work_limit);
}

Extremes extremes(const Expr& expr, const Extents& extents) {
  // This also throws if a value may overflow.
  const Range outer = range(expr, extents);
  if (expr.is_affine()) return {outer, true};
  const Peak low = peak(expr, -1, extents);
  const Peak high = peak(expr, 1, extents);
  return {{static_cast<std::int64_t>(-low.bound), static_cast<std::int64_t>(high.bound)},
          low.attained == low.bound && high.attained == high.bound};
}

}  // namespace tilery::index
