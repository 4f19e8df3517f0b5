#include "index/unfold.h"

#include <algorithm>

#include "core/checked.h"
#include "index/range.h"
#include "index/simplify.h"

namespace tilery::index {
namespace {

/// Each takes two variables, and may put new divisions in the place of others.
constexpr int max_unfoldings = 8;

/// A division of an affine sum that can be solved for the variable of `unit`.
struct Fold {
  Atom division;
  Term unit;
};

std::optional<Fold> find_fold(const Expr& expr) {
  for (const auto& [coefficient, atom] : expr.terms()) {
    if (atom->kind == Atom::Kind::floor_div && atom->operand.is_affine()) {
      for (const Term& term : atom->operand.terms()) {
        if (absolute(term.coefficient) == 1) return Fold{*atom, term};
      }
    }
    if (auto inner = find_fold(atom->operand)) return inner;
  }
  return std::nullopt;
}

/// Gives the new loop's index. It stands just before `inner`.
Expr add_loop(Nest& nest, Var inner, Integer extent, Expr coordinate) {
  const auto var = static_cast<Var>(nest.extents.size());
  nest.extents.push_back(extent);
  nest.coordinates.push_back(std::move(coordinate));
  nest.loops.insert(std::ranges::find(nest.loops, inner), var);
  return extent > 1 ? Expr::variable(var) : Expr();
}

void open_fold(Nest& nest, const Fold& fold) {
  const Expr& sum = fold.division.operand;
  const Integer divisor = fold.division.bound;
  const Var var = fold.unit.atom->var;
  const auto [low, high] = range(sum, nest.extents);
  const Integer least = floor_div(low, divisor);
  const Expr before = substitute(sum, nest.coordinates);
  const Expr quotient =
      add_loop(nest, var, floor_div(high, divisor) - least + 1, floor_div(before, divisor) - least);
  const Expr remainder = add_loop(nest, var, divisor, mod(before, divisor));

  Map values = identity_map(nest.extents.size());
  values[var] =
      ((quotient + least) * divisor + remainder - (sum - Expr(fold.unit))) * fold.unit.coefficient;
  for (Expr& expr : nest.exprs) expr = compose(expr, values, nest.extents);
}

}  // namespace

std::optional<Nest> unfold(Nest nest) {
  int count = 0;
  for (; count < max_unfoldings && std::ssize(nest.extents) + 2 <= max_variables; ++count) {
    const auto fold = find_fold(nest.exprs[0]);
    if (!fold) break;
    open_fold(nest, *fold);
  }
  if (count == 0) return std::nullopt;
  VarSet used;
  for (const Expr& expr : nest.exprs) used |= expr.variables();
  std::erase_if(nest.loops, [&](Var var) { return !used[var]; });
  return nest;
}

}  // namespace tilery::index
