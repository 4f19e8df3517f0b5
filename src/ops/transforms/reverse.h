#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// The cotangents of the `operands` of `function` that vary, from those of its results.
Tensors pull_back(const TensorFunction& function, const Tensors& operands,
                  const std::vector<bool>& varies, const Tangents& cotangents);

}  // namespace tilery::ops
