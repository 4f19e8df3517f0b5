// Picks among the solvers that are compiled for each instruction set.
#include <hwy/targets.h>

#include "cpu/jit.h"
#include "kernels/linalg/cpu/kernels.h"
#include "kernels/linalg/cpu/routines.h"
#include "runtime/counters.h"

#define TILERY_DECLARE_SOLVERS(set)                                          \
  namespace set {                                                            \
  CpuKernels kernels_of(DType dtype);                                        \
  void solve_medium(DType dtype, const Batch& batch);                        \
  void factor_batch(DType dtype, FactorForm form, const FactorBatch& batch); \
  }

namespace tilery::linalg {

#ifdef __aarch64__
TILERY_DECLARE_SOLVERS(neon)
#define TILERY_FOR_HOST(function) neon::function
#else
TILERY_DECLARE_SOLVERS(avx512)
TILERY_DECLARE_SOLVERS(avx2)
TILERY_DECLARE_SOLVERS(fallback)
#define TILERY_FOR_HOST(function) for_host(avx512::function, avx2::function, fallback::function)

namespace {

template <class Function>
Function* for_host(Function* with_avx512, Function* with_avx2, Function* portable) {
  // The engine has a say too, so that one setting narrows all of Tilery.
  // Highway is not asked about AVX-512, which the sort may have turned off there.
  static const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  const int bytes = cpu::host().vector_bytes;
  return !has_avx2 || bytes < 32 ? portable : bytes < 64 ? with_avx2 : with_avx512;
}

}  // namespace
#endif

CpuKernels cpu_kernels(DType dtype) { return TILERY_FOR_HOST(kernels_of)(dtype); }

void solve_medium_on_cpu(DType dtype, const Batch& batch) {
  TILERY_FOR_HOST(solve_medium)(dtype, batch);
}

void factor_on_cpu(DType dtype, FactorForm form, const FactorBatch& batch) {
  ++runtime::counters().launches;
  TILERY_FOR_HOST(factor_batch)(dtype, form, batch);
}

}  // namespace tilery::linalg
