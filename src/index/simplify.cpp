#include "index/simplify.h"

#include <algorithm>
#include <optional>

#include "index/range.h"

namespace tilery::index {
namespace {

/// x = factor * quotient + rest
struct Division {
  Expr quotient;
  Expr rest;
  /// Whether rest stays in [0, factor), which makes the two x's floordiv and mod.
  bool exact = false;
};

/// Moves multiples of `factor` to the quotient, so that the least rest is in [0, factor).
Division divide_terms(const Expr& x, Integer factor, const Extents& extents) {
  Division parts{0, x.constant()};
  for (const Term& term : x.terms()) {
    if (term.coefficient % factor == 0) {
      parts.quotient += Expr(Term{term.coefficient / factor, term.atom});
    } else {
      parts.rest += Expr(term);
    }
  }
  const auto [low, high] = range(parts.rest, extents);
  const auto period = floor_div(low, factor);
  parts.quotient += period;
  parts.rest += -period * factor;
  parts.exact = floor_div(high, factor) == period;
  return parts;
}

/// A proper factor of `divisor` that divides `x` exactly. Large ones are tried first.
std::optional<Integer> exact_factor(const Expr& x, Integer divisor, const Extents& extents) {
  std::vector<Integer> coefficients;
  for (const Term& term : x.terms()) {
    coefficients.push_back(term.coefficient < 0 ? -term.coefficient : term.coefficient);
  }
  std::ranges::sort(coefficients, std::greater());
  auto factor = divisor;
  for (const auto coefficient : coefficients) {
    factor = gcd(factor, coefficient);
    if (factor == 1) break;
    if (factor < divisor && divide_terms(x, factor, extents).exact) return factor;
  }
  return std::nullopt;
}

/// The atom of an expression that is one atom plus a constant.
const Atom* lone_atom(const Expr& x) {
  const auto& terms = x.terms();
  return terms.size() == 1 && terms[0].coefficient == 1 ? terms[0].atom.get() : nullptr;
}

/// Whether the operand of a mod can take the mod's place in `term`, far from overflow. A chain of
/// reshapes and transposes would otherwise multiply its coefficients without end.
bool can_unwrap(const Term& term, const Extents& extents) {
  constexpr std::int64_t limit = std::int64_t{1} << 56;
  const auto factor = absolute(term.coefficient);
  return factor == 1 || saturating_mul(factor, magnitude(term.atom->operand, extents)) <= limit;
}

/// Terms that nearly cancel have a range far wider than their values, which later steps multiply.
bool loses_range(const Expr& before, const Expr& after, const Extents& extents) {
  return magnitude(after, extents) > max(magnitude(before, extents), INT32_MAX);
}

Expr simplify_mod(const Expr& x, Integer c, const Extents& extents);

Expr simplify_floor_div(const Expr& x, Integer c, const Extents& extents) {
  // (c q + r) floordiv c = q + r floordiv c
  const auto [quotient, rest, exact] = divide_terms(x, c, extents);
  if (exact) return quotient;
  // (g a + b) floordiv (g k) = a floordiv k, if 0 <= b < g
  if (const auto g = exact_factor(rest, c, extents)) {
    return quotient + simplify_floor_div(divide_terms(rest, *g, extents).quotient, c / *g, extents);
  }
  const Atom* inner = lone_atom(rest);
  // (y floordiv a + k) floordiv c = (y + a k) floordiv (a c)
  if (inner != nullptr && inner->kind == Atom::Kind::floor_div) {
    return quotient + simplify_floor_div(inner->operand + inner->bound * rest.constant(),
                                         inner->bound * c, extents);
  }
  // (y mod (c k)) floordiv c = (y floordiv c) mod k
  if (inner != nullptr && inner->kind == Atom::Kind::mod && rest.constant() == 0 &&
      inner->bound % c == 0) {
    return quotient +
           simplify_mod(simplify_floor_div(inner->operand, c, extents), inner->bound / c, extents);
  }
  return quotient + floor_div(rest, c);
}

Expr simplify_mod(const Expr& x, Integer c, const Extents& extents) {
  // (c q + r) mod c = r mod c
  const auto [quotient, rest, exact] = divide_terms(x, c, extents);
  if (exact) return rest;
  // (k (y mod m) + z) mod c = (k y + z) mod c, if c divides m
  for (const Term& term : rest.terms()) {
    if (term.atom->kind == Atom::Kind::mod && term.atom->bound % c == 0 &&
        can_unwrap(term, extents)) {
      return simplify_mod(rest - Expr(term) + term.atom->operand * term.coefficient, c, extents);
    }
  }
  // (g a + b) mod (g k) = g (a mod k) + b, if 0 <= b < g
  if (const auto g = exact_factor(rest, c, extents)) {
    const Division parts = divide_terms(rest, *g, extents);
    return simplify_mod(parts.quotient, c / *g, extents) * *g + parts.rest;
  }
  return mod(rest, c);
}

Expr simplify_clamp(const Expr& x, Integer limit, const Extents& extents) {
  const auto [low, high] = range(x, extents);
  if (high <= 0) return 0;
  if (low >= limit) return limit;
  return low >= 0 && high <= limit ? x : clamp(x, limit);
}

/// y mod c = y - c (y floordiv c), used wherever the floordiv then cancels. This undoes the
/// splitting of a position into axes.
Expr recombine(Expr x, const Extents& extents) {
  for (std::size_t i = 0; i < x.terms().size();) {
    const Term term = x.terms()[i++];
    if (term.atom->kind != Atom::Kind::mod || x.terms().size() == 1) continue;
    if (!can_unwrap(term, extents)) continue;
    const Expr& y = term.atom->operand;
    const auto c = term.atom->bound;
    const Expr spelled_out = y - simplify_floor_div(y, c, extents) * c;
    Expr candidate = x - Expr(term) + spelled_out * term.coefficient;
    if (candidate.size() < x.size() && !loses_range(x, candidate, extents)) {
      x = std::move(candidate);
      i = 0;
    }
  }
  return x;
}

Expr compose(const Atom& atom, const Map& values, const Extents& extents) {
  if (atom.kind == Atom::Kind::variable) return values[atom.var];
  const Expr operand = compose(atom.operand, values, extents);
  if (atom.kind == Atom::Kind::floor_div) return simplify_floor_div(operand, atom.bound, extents);
  if (atom.kind == Atom::Kind::mod) return simplify_mod(operand, atom.bound, extents);
  return simplify_clamp(operand, atom.bound, extents);
}

}  // namespace

Expr compose(const Expr& expr, const Map& values, const Extents& extents) {
  Expr sum = expr.constant();
  for (const auto& [coefficient, atom] : expr.terms()) {
    sum += compose(*atom, values, extents) * coefficient;
  }
  return recombine(std::move(sum), extents);
}

Expr simplify(const Expr& expr, const Extents& extents) {
  Map values = identity_map(extents.size());
  for (std::size_t var = 0; var < extents.size(); ++var) {
    if (extents[var] == 1) values[var] = 0;
  }
  return compose(expr, values, extents);
}

}  // namespace tilery::index
