#pragma once

#include "graph/operation.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// The transpose of a gather from the first of `operands`: adds each of `values` to `total`, where
/// it was read.
void add_through_gather(Tangent& total, const graph::Gather& gather, const Tensors& operands,
                        const Tensor& values);

}  // namespace tilery::ops
