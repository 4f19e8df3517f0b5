#include "kernels/linalg/cpu/medium.h"

#include <array>
#include <atomic>
#include <numeric>

#include "kernels/linalg/cpu/arena.h"
#include "kernels/linalg/cpu/targets.h"
#include "runtime/host_memory.h"
#include "tilery/evaluation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/cpu/medium.cpp"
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
#include "kernels/linalg/cpu/across.h"
#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/householder.h"
#include "kernels/linalg/portable/ql.h"
#include "kernels/linalg/portable/secular.h"
#include "kernels/linalg/cpu/reduction.h"
#include "kernels/linalg/cpu/merge.h"
#include "kernels/linalg/cpu/conquer.h"
#include "kernels/linalg/cpu/decomposition.h"
// clang-format on

void solve_medium(DType dtype, const Batch& batch) {
  if (dtype == float32) return solve_each<float>(batch);
  if (dtype == float64) return solve_each<double>(batch);
  if (dtype == complex64) return solve_each<Complex<float>>(batch);
  solve_each<Complex<double>>(batch);
}

}  // namespace
}  // namespace tilery::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilery::linalg {

void solve_medium_on_cpu(DType dtype, const Batch& batch) {
  TILERY_FOR_HOST(solve_medium)(dtype, batch);
}

}  // namespace tilery::linalg
#endif
