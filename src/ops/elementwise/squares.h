#pragma once

#include "tilery/tensor.h"

namespace tilery::ops {

/// `product`, which is that of `x` and `y`. A magnitude or a root has a kink at 0 that its square
/// has not. So if both have the same one as a factor, the derivatives there are those of what lies
/// under the root.
Tensor smoothed(const Tensor& product, const Tensor& x, const Tensor& y);

/// Of each element's magnitude, and smooth at 0.
Tensor squared_magnitude(const Tensor& x);

}  // namespace tilery::ops
