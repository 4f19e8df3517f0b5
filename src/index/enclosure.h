#pragma once

#include <span>
#include <vector>

#include "index/range.h"

namespace tilery::index {

/// Holds every sum and difference of 64-bit terms, also with 32 bits of fraction.
using Wide = __int128;

constexpr Wide floor_quotient(Wide a, Wide b) { return a / b - (a % b < 0); }

/// Bounds one expression on many boxes. Intervals alone take no account of a variable that occurs
/// twice, so each value is also enclosed between two parallel planes.
///
/// A box has one range for each of `variables()`. On it, `range` must not overflow for any term.
class Enclosure {
 public:
  /// How the expression follows one variable over the box.
  struct Trend {
    /// Of the planes, from the variable's first value to its last, in fixed point.
    Wide rise = 0;
    bool may_rise = false;
    bool may_fall = false;
  };

  /// Encloses `sign * expr`.
  Enclosure(const Expr& expr, int sign);

  const std::vector<Var>& variables() const { return variables_; }
  /// The work of one `upper_bound`.
  std::int64_t cost() const { return std::ssize(addends_) * (std::ssize(variables_) + 2); }

  Wide upper_bound(std::span<const Range> box);
  /// On the box of the last `upper_bound`.
  std::span<const Trend> trends() { return trends_of(bands_.size() - 1); }

  Wide value(std::span<const std::int64_t> point);

 private:
  struct Addend {
    Wide coefficient;
    std::size_t slot;
  };
  /// A sum, then the atom's operation. The last step is a sum alone.
  struct Step {
    const Atom* atom;
    Wide constant;
    std::size_t first_addend;
    std::size_t end_addend;
    /// Of a mod that wraps: `(4 x + 2) mod 8` stays in [2, 6].
    Range wrapped;
  };
  /// A value lies in [min, max], and between the planes that start at `below` and `above`.
  struct Band {
    Wide min = 0;
    Wide max = 0;
    Wide below = 0;
    Wide above = 0;
  };

  /// Gives the slot of the step. The variables have the first slots.
  std::size_t add_step(const Expr& sum, int sign, const Atom* atom);
  std::span<Trend> trends_of(std::size_t slot) {
    return std::span(trends_).subspan(slot * variables_.size(), variables_.size());
  }
  Band enclose_sum(const Step& step, std::span<Trend> trends);
  static Band enclose_atom(const Step& step, Band operand, std::span<Trend> trends);

  std::vector<Var> variables_;
  std::vector<Addend> addends_;
  std::vector<Step> steps_;
  std::vector<Band> bands_;
  std::vector<Trend> trends_;
  std::vector<std::int64_t> values_;
};

}  // namespace tilery::index
