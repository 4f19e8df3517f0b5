#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// `results`, which were written after `serial`, with the derivatives that the chain rule loses at
/// kinks. Their values stay the same. It is for the function that the thread is differentiating.
Tensors with_kinks_mended(std::uint64_t serial, const Tensors& parameters, const Tensors& results);

}  // namespace tilery::ops
