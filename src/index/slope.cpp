#include "index/slope.h"

namespace tilery::index {
namespace {

struct SlopeFinder {
  Var var;
  std::int64_t length;
  const Extents& extents;
  std::vector<Expr> conditions{};

  Integer step(const Expr& expr) {
    Integer sum;
    for (const auto& [coefficient, atom] : expr.terms()) {
      if (atom->variables[var]) sum += coefficient * step(*atom);
    }
    return sum;
  }

  Integer step(const Atom& atom) {
    if (atom.kind == Atom::Kind::variable) return 1;
    const auto inner = step(atom.operand);
    if (inner == 0) return 0;
    if (atom.kind == Atom::Kind::clamp)
      return clamp_is_flat(atom, inner * (length - 1)) ? Integer(0) : inner;
    // Whole periods move only the quotient. So no step outgrows its atom, however deep they nest.
    const auto phase = inner % atom.bound;
    if (phase != 0) {
      const Expr phase_at_end = mod(atom.operand, atom.bound) + phase * (length - 1);
      conditions.push_back(phase > 0 ? atom.bound - 1 - phase_at_end : phase_at_end);
    }
    return atom.kind == Atom::Kind::mod ? phase : inner / atom.bound;
  }

  bool clamp_is_flat(const Atom& atom, Integer travel) {
    const Expr lowest = atom.operand + min(travel, 0);
    const Expr highest = atom.operand + max(travel, 0);
    Extents middle = extents;
    for (auto& coordinate : middle) coordinate /= 2;
    const auto typical = evaluate(atom.operand, middle);
    if (typical < 0) {
      conditions.push_back(0 - highest);
    } else if (typical > atom.bound) {
      conditions.push_back(lowest - atom.bound);
    } else {
      conditions.push_back(lowest);
      conditions.push_back(atom.bound - highest);
      return false;
    }
    return true;
  }
};

}  // namespace

Slope slope(const Expr& expr, Var var, std::int64_t length, const Extents& extents) {
  SlopeFinder finder{var, length, extents};
  const auto step = finder.step(expr);
  return {step, std::move(finder.conditions)};
}

}  // namespace tilery::index
