#pragma once

#include "index/expr.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// The transpose of a view of a tensor of `shape`: adds each element of `values` to `total`, at
/// `map` of its index. It fuses, unless the map is unusual or touches very little.
void add_through_view(Tangent& total, const Shape& shape, const index::Map& map,
                      const Tensor& values);

}  // namespace tilery::ops
