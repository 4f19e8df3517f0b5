#pragma once

#include "index/expr.h"

namespace tilery::index {

/// An expression with the same value at every point of `extents`, and no more divisions than the
/// ranges make necessary. In the result, what is divided is never negative.
Expr simplify(const Expr& expr, const Extents& extents);

/// `expr` with `values[v]` in place of each variable v, simplified. `values` are simplified
/// already, and `extents` are those of their variables.
Expr compose(const Expr& expr, const Map& values, const Extents& extents);

}  // namespace tilery::index
