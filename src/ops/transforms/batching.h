#pragma once

#include "index/expr.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// `function` of each item. The results take the place of the operands.
Batch map_over(const Batch& batch, const TensorFunction& function);

/// For an index that has a batch before its `rank` axes. With `keeps_batch`, so has the result.
index::Map behind_batch(const index::Map& map, std::size_t rank, bool keeps_batch = true);

/// `x`, which has a batch as its first axis, with items of `rank` that broadcast as before.
Tensor with_item_rank(const Tensor& x, std::size_t rank);

}  // namespace tilery::ops
