#pragma once

#include "tilery/tensor.h"

namespace tilery::ops {

/// `square`, which is that of `x`. If `x` is a magnitude or a root, and so has a kink at 0 that its
/// square has not, the derivatives are those of what lies under the root.
Tensor smoothed(const Tensor& square, const Tensor& x);

/// Of each element's magnitude, and smooth at 0.
Tensor squared_magnitude(const Tensor& x);

}  // namespace tilery::ops
