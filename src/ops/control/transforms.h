#pragma once

#include "graph/control.h"
#include "ops/transforms/rules.h"

// The rules of loops and branches.
namespace tilery::ops {

using ControlPtr = std::shared_ptr<const graph::Control>;

Tangents control_tangents(const ControlPtr& control, Forward& call);
Tensors batched_control(const ControlPtr& control, const Batch& call);

}  // namespace tilery::ops
