#pragma once

#include <cmath>
#include <functional>

#include "kernels/indexing/jobs.cuh"

// The CPU adds a place's values in their order. Where that is a long chain, its error would grow in
// proportion, so it is added with twice the precision.
namespace tilery::indexing {

/// A sum, and what its roundings have lost.
struct Compensated {
  double sum;
  double lost = 0;

  /// Knuth's two-sum, which has no branch.
  Compensated operator+(double value) const {
    const double next = sum + value;
    const double taken = next - sum;
    return {next, lost + ((sum - (next - taken)) + (value - taken))};
  }

  /// An infinite sum loses NaN, and adding 0 would change -0.
  explicit operator double() const { return std::isfinite(lost) && lost != 0 ? sum + lost : sum; }
};

/// Whether a fixed sample of the entries shows a place with hundreds of them. One with thousands is
/// all but sure to be found, and it is false if none has more than 16.
bool is_crowded(const Scatter& job);

/// Calls `add` with a job like this one, whose target holds a `Sum` for each `Element` that may
/// have entries, and then rounds those back. They are `float, double` or `double, Compensated`.
template <class Element, class Sum>
void add_widely(const Scatter& job, const std::function<void(const Scatter&)>& add);

}  // namespace tilery::indexing
