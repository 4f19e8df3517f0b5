#include "index/simplify.h"
#include "tilery/error.h"

namespace tilery::index {

Expr substitute(const Expr& expr, const Map& values) {
  Expr sum = expr.constant();
  for (const auto& [coefficient, atom] : expr.terms()) {
    const Expr value = atom->kind == Atom::Kind::variable
                           ? values[atom->var]
                           : make_atom(atom->kind, substitute(atom->operand, values), atom->bound);
    sum += value * coefficient;
  }
  return sum;
}

Expr restrict_to(const Expr& expr, std::span<const std::int64_t> corner, const Extents& extents) {
  Map values = identity_map(extents.size());
  for (std::size_t var = 0; var < values.size(); ++var) {
    values[var] = extents[var] == 1 ? Expr(corner[var]) : values[var] + corner[var];
  }
  try {
    return compose(expr, values, extents);
  } catch (const OverflowError&) {
    // Merging two divisors can overflow where no value of the expression does.
    return substitute(expr, values);
  }
}

}  // namespace tilery::index
