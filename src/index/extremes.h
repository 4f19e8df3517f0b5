#pragma once

#include "index/range.h"
#include "index/search.h"

namespace tilery::index {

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

}  // namespace tilery::index
