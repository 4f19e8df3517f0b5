#pragma once

#include "kernels/linalg/portable/batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// Householder reduction, then divide and conquer, with a matrix on each core. Needs n above 16.
void solve_medium_on_cpu(DType dtype, const Batch& batch);

}  // namespace tilery::linalg
