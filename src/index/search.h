#pragma once

#include "index/enclosure.h"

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

}  // namespace tilery::index
