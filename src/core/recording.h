#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "core/immovable.h"
#include "core/small_vector.h"
#include "core/tracked.h"

namespace tilery::tracking {

/// How the numbers of a plan follow from some lengths, and for which lengths the plan is right.
struct Formulas {
  struct Step {
    /// Null for a length.
    Function function = nullptr;
    Operand a{};
    Operand b{};
    /// The planner would choose the same for any result within these.
    std::int64_t min = INT64_MIN;
    std::int64_t max = INT64_MAX;
  };

  /// Writes the result of each step to its place, unless the plan does not serve these lengths.
  template <std::size_t Inline>
  bool evaluate(std::span<const std::int64_t> lengths,
                SmallVector<std::uint64_t, Inline>& scalars) const {
    // Most plans are ruled out by the lengths alone.
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      if (lengths[i] < steps[i].min || lengths[i] > steps[i].max) return false;
    }
    scalars.resize(first_place);
    scalars.append(lengths);
    for (const auto& [function, a, b, min, max] : std::span(steps).subspan(lengths.size())) {
      const auto result = function(a.in(scalars), b.in(scalars));
      if (result < min || result > max) return false;
      scalars.push_back(result);
    }
    return true;
  }

  /// The first step's among the scalars. The others follow.
  int first_place = 0;
  /// The lengths come first.
  std::vector<Step> steps{};
};

/// While it lives, the calling thread's work with `Tracked` numbers is added to its formulas.
class Recording : Immovable {
 public:
  /// The lengths are distinct.
  Recording(std::span<const std::int64_t> lengths, int first_place);
  ~Recording();

  const Formulas& formulas() const { return formulas_; }

 private:
  friend Integer length(std::int64_t value);
  friend Operand record(Function function, Operand a, Operand b);
  friend void confine(Operand x, std::int64_t min, std::int64_t max);

  Formulas::Step& step_of(Operand x) { return formulas_.steps[x.place - formulas_.first_place]; }
  Operand add(const Formulas::Step& step, std::int64_t result);

  Formulas formulas_;
  std::map<std::int64_t, Operand> lengths_;
  /// By function, and by the bits and place of each operand.
  std::map<std::tuple<std::uintptr_t, std::int64_t, int, std::int64_t, int>, Operand> known_;
};

/// The length of the thread's recording that has this value, or else a plain number.
Integer length(std::int64_t value);

}  // namespace tilery::tracking
