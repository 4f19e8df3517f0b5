#pragma once

#include <vector>

#include "index/expr.h"

namespace tilery::index {

/// How an expression moves with one variable between its wraps and borders.
struct Slope {
  Integer step;
  /// Where all of these are at least 0, the expression grows by `step` at each of the next points.
  std::vector<Expr> conditions;
};

/// The slope over `length` consecutive values of `var`. A clamp is taken on the side where the
/// middle of the domain lies.
Slope slope(const Expr& expr, Var var, std::int64_t length, const Extents& extents);

}  // namespace tilery::index
