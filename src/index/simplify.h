#pragma once

#include <span>

#include "index/expr.h"

namespace tilery::index {

/// An expression with the same value at every point of `extents`, and no more divisions than the
/// ranges make necessary. In the result, what is divided is never negative.
Expr simplify(const Expr& expr, const Extents& extents);

/// `expr` with `values[v]` in place of each variable v, simplified. `values` are simplified
/// already, and `extents` are those of their variables.
Expr compose(const Expr& expr, const Map& values, const Extents& extents);

/// `expr` with `values[v]` in place of each variable v. Unlike `compose` it assumes no ranges, so
/// the result holds for all integers.
Expr substitute(const Expr& expr, const Map& values);

/// `expr` on the box of `extents` whose first point is `corner`, with variables that count from
/// there. It is simplified, unless a rewrite would overflow.
Expr restrict_to(const Expr& expr, std::span<const std::int64_t> corner, const Extents& extents);

}  // namespace tilery::index
