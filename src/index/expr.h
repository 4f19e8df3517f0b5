#pragma once

#include <bitset>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tracked.h"

namespace tilery::index {

/// An index variable. It runs over [0, extent).
using Var = int;
inline constexpr int max_variables = 256;
using VarSet = std::bitset<max_variables>;

/// The extent of each variable, all at least 1.
struct Extents : std::vector<Integer> {
  using vector::vector;
  Extents(const std::vector<std::int64_t>& shape) : vector(shape.begin(), shape.end()) {}
};

VarSet set_of(std::span<const Var> variables);
inline bool is_subset(const VarSet& part, const VarSet& whole) { return (part & ~whole).none(); }

/// How many points the variables span, saturating.
Integer point_count(std::span<const Var> variables, const Extents& extents);

struct Atom;

struct Term {
  Integer coefficient;
  std::shared_ptr<const Atom> atom;
};

/// A quasi-affine expression: a constant plus distinct atoms, in a fixed order, each times a
/// coefficient that is not 0. Arithmetic that overflows 64 bits throws.
class Expr {
 public:
  Expr(std::int64_t constant = 0) : constant_(constant) {}
  Expr(Integer constant) : constant_(constant) {}
  explicit Expr(const Term& term) : terms_{term} {}
  static Expr variable(Var var);

  Integer constant() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }
  /// Whether every atom is a variable.
  bool is_affine() const;
  Expr without_constant() const;
  VarSet variables() const;
  /// Atoms in the whole tree.
  std::int64_t size() const;

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator*(const Expr& a, Integer factor);
  friend Expr operator-(const Expr& a, const Expr& b) { return a + b * -1; }
  Expr& operator+=(const Expr& other) { return *this = *this + other; }

  /// By terms first, so that expressions that differ only in their constant are neighbours.
  friend std::strong_ordering operator<=>(const Expr& a, const Expr& b);
  friend bool operator==(const Expr& a, const Expr& b) { return std::is_eq(a <=> b); }

 private:
  std::vector<Term> terms_;
  Integer constant_;
};

struct Atom {
  enum class Kind : std::uint8_t { variable, floor_div, mod, clamp };

  Kind kind = Kind::variable;
  Var var = 0;
  Expr operand;
  /// The divisor, or the upper limit of a clamp. Positive.
  Integer bound;
  VarSet variables;
  std::int64_t size = 1;
};

/// One expression for each axis of an operand.
using Map = std::vector<Expr>;

/// An atom's value where its operand is `x`.
Integer apply(Atom::Kind kind, Integer x, Integer bound);

// These only build; `simplify` rewrites.
Expr make_atom(Atom::Kind kind, Expr operand, Integer bound);
inline Expr floor_div(const Expr& x, Integer divisor) {
  return make_atom(Atom::Kind::floor_div, x, divisor);
}
inline Expr mod(const Expr& x, Integer divisor) { return make_atom(Atom::Kind::mod, x, divisor); }
/// `min(max(x, 0), limit)`: the one step beyond MLIR's affine maps, for edge and reflect padding.
inline Expr clamp(const Expr& x, Integer limit) { return make_atom(Atom::Kind::clamp, x, limit); }

/// (d0, ..., d[rank-1])
Map identity_map(std::size_t rank);

/// The sum of `map[i] * strides[i]`.
template <class Strides>
Expr dot(const Map& map, const Strides& strides) {
  Expr sum;
  for (std::size_t axis = 0; axis < map.size(); ++axis) sum += map[axis] * strides[axis];
  return sum;
}

/// Counts the points that the variables span, the last one fastest.
Expr row_major_position(std::span<const Var> variables, const Extents& extents);

template <class Point = std::span<const std::int64_t>>
Integer evaluate(const Expr& expr, const Point& point) {
  Integer sum = expr.constant();
  for (const auto& [coefficient, atom] : expr.terms()) {
    sum += coefficient * (atom->kind == Atom::Kind::variable
                              ? Integer(point[atom->var])
                              : apply(atom->kind, evaluate(atom->operand, point), atom->bound));
  }
  return sum;
}

/// In MLIR's syntax: "d0 * 8 + (d1 + 3) mod 8".
std::string to_string(const Expr& expr);

}  // namespace tilery::index
