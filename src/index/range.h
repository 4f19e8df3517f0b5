#pragma once

#include "index/expr.h"

namespace tilery::index {

/// Both ends are included.
struct Range {
  std::int64_t min = 0;
  std::int64_t max = 0;

  friend bool operator==(Range, Range) = default;
};

/// A range that may follow the lengths of a plan.
struct Bounds {
  Integer min;
  Integer max;

  operator Range() const { return {min, max}; }
};

/// Contains every value of `expr`, and is exact if `expr` is affine.
Bounds range(const Expr& expr, const Extents& extents);

/// Bounds the absolute value of every number met while computing `expr`, whatever the order of its
/// sums. Saturates.
Integer magnitude(const Expr& expr, const Extents& extents);

}  // namespace tilery::index
