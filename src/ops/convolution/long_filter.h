#pragma once

#include "ops/convolution/window.h"

namespace tilery::ops {

/// Whether the device has a kernel that beats a fused expression for this window over `x`.
bool is_long_filter(const Window& window, const Tensor& x);

/// The windows' sums of `x` times `weights`, which have one dtype. `x` has `before` elements less
/// in front than the padded tensor, and any number less behind; those take no part.
Tensor long_filter(const Window& window, const Tensor& x, const Tensor& weights,
                   std::int64_t before);

}  // namespace tilery::ops
