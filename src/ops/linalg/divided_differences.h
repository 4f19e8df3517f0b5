#pragma once

#include "ops/linalg/pointwise.h"

// Divided differences of `f` at its first argument w, which is held fixed. They are right at equal
// and nearly equal points, and so are their derivatives by the other arguments.
namespace tilery::ops {

/// [..., i, j] is f[w_i, w_j].
Tensor first_differences(const Pointwise& f, const Tensors& arguments);

/// [..., i, j, k] is f[w_i, w_j, w_k]. It is cheap to compute where it is read.
Tensor second_differences(const Pointwise& f, const Tensors& arguments);

}  // namespace tilery::ops
