#include "kernels/linalg/cpu/kernels.h"

#include "kernels/linalg/cpu/large.h"
#include "kernels/linalg/cpu/small.h"

namespace tilery::linalg::TILERY_INSTRUCTION_SET {

template <class E>
CpuKernels kernels_for() {
  return {solve_small_batch<E>, prepare_all<E>, blocked_round<E>, finish_all<E>};
}

CpuKernels kernels_of(DType dtype) {
  if (dtype == float32) return kernels_for<float>();
  if (dtype == float64) return kernels_for<double>();
  return dtype == complex64 ? kernels_for<Complex<float>>() : kernels_for<Complex<double>>();
}

}  // namespace tilery::linalg::TILERY_INSTRUCTION_SET
