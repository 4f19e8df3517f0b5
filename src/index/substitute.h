#pragma once

#include <span>

#include "index/expr.h"

namespace tilery::index {

/// `expr` with `values[v]` in place of each variable v. Unlike `compose` it assumes no ranges, so
/// the result holds for all integers.
Expr substitute(const Expr& expr, const Map& values);

/// `expr` on the box of `extents` whose first point is `corner`, with variables that count from
/// there. It is simplified, unless a rewrite would overflow.
Expr restrict_to(const Expr& expr, std::span<const std::int64_t> corner, const Extents& extents);

}  // namespace tilery::index
