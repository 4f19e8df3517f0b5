#include "index/expr.h"

#include <algorithm>

#include "core/interned.h"

namespace tilery::index {
namespace {

std::strong_ordering compare(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == Atom::Kind::variable) return a.var <=> b.var;
  const auto order = a.operand <=> b.operand;
  return std::is_eq(order) ? a.bound <=> b.bound : order;
}

}  // namespace

Integer apply(Atom::Kind kind, Integer x, Integer bound) {
  if (kind == Atom::Kind::floor_div) return floor_div(x, bound);
  return kind == Atom::Kind::mod ? floor_mod(x, bound) : min(max(x, 0), bound);
}

VarSet set_of(std::span<const Var> variables) {
  VarSet set;
  for (const Var var : variables) set.set(var);
  return set;
}

Integer point_count(std::span<const Var> variables, const Extents& extents) {
  Integer count = 1;
  for (const Var var : variables) count = saturating_mul(count, extents[var]);
  return count;
}

Expr Expr::variable(Var var) {
  // Immortal and without a reference count, which threads would otherwise fight over.
  static constinit Interned<std::vector<Atom>> interned;
  const auto& atoms = interned.get([] {
    std::vector<Atom> all(max_variables);
    for (Var v = 0; v < max_variables; ++v) {
      all[v].var = v;
      all[v].variables.set(v);
    }
    return all;
  });
  return Expr(Term{1, {std::shared_ptr<const Atom>(), &atoms.at(var)}});
}

bool Expr::is_affine() const {
  return terms_.empty() || terms_.back().atom->kind == Atom::Kind::variable;
}

Expr Expr::without_constant() const {
  Expr result = *this;
  result.constant_ = 0;
  return result;
}

VarSet Expr::variables() const {
  VarSet set;
  for (const Term& term : terms_) set |= term.atom->variables;
  return set;
}

std::int64_t Expr::size() const {
  std::int64_t total = 0;
  for (const Term& term : terms_) total += term.atom->size;
  return total;
}

Expr operator+(const Expr& a, const Expr& b) {
  Expr sum(a.constant_ + b.constant_);
  sum.terms_.reserve(a.terms_.size() + b.terms_.size());
  auto left = a.terms_.begin();
  for (const Term& right : b.terms_) {
    auto order = std::strong_ordering::greater;
    while (left != a.terms_.end() && std::is_lt(order = compare(*left->atom, *right.atom))) {
      sum.terms_.push_back(*left++);
    }
    const auto coefficient =
        std::is_eq(order) ? right.coefficient + (left++)->coefficient : right.coefficient;
    if (coefficient != 0) sum.terms_.push_back({coefficient, right.atom});
  }
  sum.terms_.insert(sum.terms_.end(), left, a.terms_.end());
  return sum;
}

Expr operator*(const Expr& a, Integer factor) {
  if (factor == 0) return 0;
  Expr product = a;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.coefficient *= factor;
  return product;
}

std::strong_ordering operator<=>(const Expr& a, const Expr& b) {
  const auto order = std::lexicographical_compare_three_way(
      a.terms_.begin(), a.terms_.end(), b.terms_.begin(), b.terms_.end(),
      [](const Term& x, const Term& y) {
        const auto atoms = compare(*x.atom, *y.atom);
        return std::is_eq(atoms) ? x.coefficient <=> y.coefficient : atoms;
      });
  return std::is_eq(order) ? a.constant_ <=> b.constant_ : order;
}

Expr make_atom(Atom::Kind kind, Expr operand, Integer bound) {
  if (operand.is_constant()) return apply(kind, operand.constant(), bound);
  if (kind == Atom::Kind::floor_div && bound == 1) return operand;
  if (bound == (kind == Atom::Kind::mod ? 1 : 0)) return 0;
  const VarSet variables = operand.variables();
  const auto size = operand.size() + 1;
  return Expr(Term{
      1, std::make_shared<const Atom>(Atom{kind, 0, std::move(operand), bound, variables, size})});
}

Map identity_map(std::size_t rank) {
  Map map;
  map.reserve(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    map.push_back(Expr::variable(static_cast<Var>(axis)));
  }
  return map;
}

Expr row_major_position(std::span<const Var> variables, const Extents& extents) {
  Expr position;
  for (const Var var : variables) position = position * extents[var] + Expr::variable(var);
  return position;
}

}  // namespace tilery::index
