#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// The cotangents of the `operands` of `function` that vary, from those of its results.
Tensors pull_back(const TensorFunction& function, const Tensors& operands,
                  const std::vector<bool>& varies, const Tangents& cotangents);

/// For a rule that is being transposed: the serial of the last operation before all that.
std::uint64_t start_of_transposition();

}  // namespace tilery::ops
