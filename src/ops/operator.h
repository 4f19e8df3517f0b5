#pragma once

#include <vector>

#include "graph/operator.h"
#include "plan/lowering.h"

namespace tilery::ops {

/// The pending results of `op`. There is at least one operand, and all are on one device.
std::vector<Tensor> make_call(graph::OperatorPtr op, const std::vector<Tensor>& operands);

}  // namespace tilery::ops
