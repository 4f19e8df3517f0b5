#include "linalg/cpu/kernels.h"

#include "linalg/cpu/targets.h"
#include "tilery/evaluation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilery::linalg::HWY_NAMESPACE {
namespace {

// clang-format off
#include "linalg/cpu/basics.h"
#include "linalg/cpu/tuning.h"
#include "linalg/portable/number.h"
#include "linalg/cpu/lanes.h"
#include "linalg/portable/edges.h"
#include "linalg/portable/jacobi.h"
#include "linalg/portable/householder.h"
#include "linalg/portable/ql.h"
#include "linalg/portable/small.h"
#include "linalg/portable/large.h"
#include "linalg/cpu/small.h"
#include "linalg/cpu/large.h"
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
