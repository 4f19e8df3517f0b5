#include "kernels/linalg/cpu/kernels.h"

#include "kernels/linalg/cpu/targets.h"
#include "tilery/evaluation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilery::linalg::HWY_NAMESPACE {
namespace {

// clang-format off
#include "kernels/linalg/cpu/basics.h"
#include "kernels/linalg/cpu/tuning.h"
#include "kernels/linalg/portable/number.h"
#include "kernels/linalg/cpu/lanes.h"
#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/jacobi.h"
#include "kernels/linalg/portable/householder.h"
#include "kernels/linalg/portable/ql.h"
#include "kernels/linalg/portable/small.h"
#include "kernels/linalg/portable/large.h"
#include "kernels/linalg/cpu/small.h"
#include "kernels/linalg/cpu/large.h"
// clang-format on

template <class E>
CpuKernels kernels_for() {
  return {solve_small_batch<E>, prepare_all<E>, blocked_round<E>, finish_all<E>};
}

CpuKernels kernels_of(DType dtype) {
  if (dtype == float32) return kernels_for<float>();
  if (dtype == float64) return kernels_for<double>();
  return dtype == complex64 ? kernels_for<Complex<float>>() : kernels_for<Complex<double>>();
}

}  // namespace
}  // namespace tilery::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilery::linalg {

CpuKernels cpu_kernels(DType dtype) { return TILERY_FOR_HOST(kernels_of)(dtype); }

}  // namespace tilery::linalg
#endif
