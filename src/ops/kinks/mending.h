#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// `product`, which is `x * x`. If `x` is a root, it has the derivatives of what lies under that,
/// which spares them the root and a division.
Tensor as_square_of(const Tensor& x, const Tensor& product);

/// `results`, which were written after `serial`, with the derivatives that the chain rule loses at
/// kinks. Their values stay the same. It is for the function that the thread is differentiating.
Tensors with_kinks_mended(std::uint64_t serial, const Tensors& parameters, const Tensors& results);

}  // namespace tilery::ops
