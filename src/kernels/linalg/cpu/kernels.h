#pragma once

#include <cstdint>

#include "kernels/linalg/portable/batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// The CPU's kernels for one dtype and instruction set. Each uses all threads.
struct CpuKernels {
  void (*solve_small)(const Batch& batch, SmallForm form);
  void (*prepare)(const Dense& work);
  void (*jacobi_round)(const Dense& work);
  void (*finish)(const Dense& work);
};

/// For the best instruction set of this processor.
CpuKernels cpu_kernels(DType dtype);

}  // namespace tilery::linalg
