#pragma once

#include "index/enclosure.h"
#include "index/range.h"
#include "tilery/affine_map.h"

namespace tilery::index {

/// What is known of a maximum. It is exact where the two are equal.
struct Peak {
  /// The value at some point.
  Wide attained = 0;
  /// No value is greater.
  Wide bound = 0;
};

/// The maximum of `sign * expr` by branch and bound, which stops after about `work` operations.
Peak search_peak(const Expr& expr, int sign, const Extents& extents, std::int64_t work);

/// The maximum of `sign * expr`, in work that has a limit whatever the extents. `range` must not
/// overflow for any term.
Peak peak(const Expr& expr, int sign, const Extents& extents);

struct Extremes {
  /// Contains every value, and lies within what `range` gives.
  Range range;
  /// Whether a point was found for each end.
  bool tight = false;
};

Extremes extremes(const Expr& expr, const Extents& extents);

/// How `expr` moves with each variable, wherever the others stand.
std::vector<Monotonicity> monotonicity(const Expr& expr, const Extents& extents);

}  // namespace tilery::index
