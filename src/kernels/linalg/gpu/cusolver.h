#pragma once

#include "cuda/gpu.h"
#include "kernels/linalg/portable/batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// cuSOLVER's `XsyevBatched`, which is loaded on first use, on as many matrices at a time as keep
/// its workspace bounded.
void call_cusolver(cuda::Gpu& gpu, const Dense& work, DType dtype);

}  // namespace tilery::linalg
