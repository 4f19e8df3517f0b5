#pragma once

#include "index/expr.h"
#include "tilery/index.h"
#include "tilery/shape.h"

namespace tilery::ops {

/// The shape of `x[indices]`, and the affine map from its index to that of `x`.
struct Selection {
  Shape shape;
  index::Map map;
};

Selection select(const Shape& shape, const Indices& indices);

}  // namespace tilery::ops
