// Picks among the solvers that are compiled for each instruction set.
#include "kernels/linalg/cpu/kernels.h"
#include "kernels/linalg/cpu/routines.h"
#include "kernels/vector/instruction_sets.h"
#include "runtime/counters.h"

namespace tilery::linalg {

TILERY_DECLARE_FOR_EACH_SET(CpuKernels kernels_of(DType dtype))
TILERY_DECLARE_FOR_EACH_SET(void solve_medium(DType dtype, const Batch& batch))
TILERY_DECLARE_FOR_EACH_SET(void factor_batch(DType dtype, FactorForm form,
                                              const FactorBatch& batch))

CpuKernels cpu_kernels(DType dtype) { return TILERY_FOR_HOST(kernels_of)(dtype); }

void solve_medium_on_cpu(DType dtype, const Batch& batch) {
  TILERY_FOR_HOST(solve_medium)(dtype, batch);
}

void factor_on_cpu(DType dtype, FactorForm form, const FactorBatch& batch) {
  ++runtime::counters().launches;
  TILERY_FOR_HOST(factor_batch)(dtype, form, batch);
}

}  // namespace tilery::linalg
