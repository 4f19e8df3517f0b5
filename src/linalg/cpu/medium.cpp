#include "linalg/cpu/medium.h"

#include <array>
#include <atomic>
#include <numeric>

#include "linalg/cpu/arena.h"
#include "linalg/cpu/targets.h"
#include "runtime/host_memory.h"
#include "tilery/evaluation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/cpu/medium.cpp"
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
#include "linalg/cpu/across.h"
#include "linalg/portable/edges.h"
#include "linalg/portable/householder.h"
#include "linalg/portable/ql.h"
#include "linalg/portable/secular.h"
#include "linalg/cpu/reduction.h"
#include "linalg/cpu/merge.h"
#include "linalg/cpu/conquer.h"
#include "linalg/cpu/decomposition.h"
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
