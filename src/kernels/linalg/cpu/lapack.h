#pragma once

#include "kernels/linalg/portable/batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// Divide and conquer by OpenBLAS, which is loaded on first use, on all threads.
void call_lapack(const Dense& work, DType dtype);

}  // namespace tilery::linalg
