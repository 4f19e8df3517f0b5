#pragma once

#include "index/expr.h"
#include "tilery/affine_map.h"

namespace tilery::index {

/// How `expr` moves with each variable, wherever the others stand.
std::vector<Monotonicity> monotonicity(const Expr& expr, const Extents& extents);

}  // namespace tilery::index
