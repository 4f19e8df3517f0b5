#pragma once

#include <algorithm>
#include <vector>

#include "core/shape.h"
#include "ops/build.h"
#include "plan/plan.h"

namespace tilery::test {

/// A stored tensor with no memory behind it: good for planning, at any size, but not for running.
inline Tensor placeholder(const Shape& shape, DType dtype = float32) {
  auto buffer = std::make_shared<runtime::Buffer>();
  buffer->bytes = byte_count(shape, dtype);
  return ops::make_stored(std::move(buffer), 0, dtype, shape, row_major_strides(shape));
}

inline plan::Plan plan_of(const std::vector<Tensor>& tensors, const runtime::Backend& backend) {
  std::vector<graph::NodePtr> roots(tensors.size());
  std::ranges::transform(tensors, roots.begin(), &graph::Handle::node);
  return plan::make_plan(plan::Job(graph::Function(roots), {}, backend.pointer_alignment()),
                         backend);
}

}  // namespace tilery::test
