#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// The cotangents of the `operands` of `function` that vary, from those of its results.
Tensors pull_back(const TensorFunction& function, const Tensors& operands,
                  const std::vector<bool>& varies, const Tangents& cotangents);

struct Transposition {
  /// The serial of the last operation before it.
  std::uint64_t start;
  /// The cotangents that it was given, and the values that it differentiates by.
  Tensors inputs;
};

/// For a rule that is being transposed.
const Transposition& current_transposition();

}  // namespace tilery::ops
