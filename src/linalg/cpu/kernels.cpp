#include "linalg/cpu/kernels.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "cpu/jit.h"
#include "runtime/scratch.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

// AVX-512, AVX2 and a portable fallback. The others would only add to the time that this takes to
// build.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#define TILERY_SOLVER HWY_INLINE
#define TILERY_SOLVER_LOOP
#define TILERY_UNROLL_BUNDLE _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace tilery::linalg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::copysign, std::fabs, std::fma, std::memcpy, std::sqrt;

constexpr bool in_registers = false;

// The standard ones are calls, for the sake of NaN, which is caught otherwise.
template <std::floating_point T>
HWY_INLINE T fmax(T a, T b) {
  return a > b ? a : b;
}
template <std::floating_point T>
HWY_INLINE T fmin(T a, T b) {
  return a < b ? a : b;
}

template <class Real>
HWY_INLINE Real quick_sqrt(Real x) {
  return sqrt(x);
}

template <class Real>
HWY_INLINE Real quick_divide(Real a, Real b) {
  return a / b;
}

template <class Real>
HWY_INLINE Real inverse_sqrt(Real x) {
  return Real(1) / sqrt(x);
}

/// Borrowed memory need not be aligned.
template <class E>
HWY_INLINE E load_element(const E* place) {
  E x;
  memcpy(static_cast<void*>(&x), static_cast<const void*>(place), sizeof(x));
  return x;
}

// clang-format off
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

CpuKernels cpu_kernels(DType dtype) {
  // The engine has a say too, so that one setting narrows all of Tilery.
  static const auto supported = hwy::SupportedTargets();
  const int bytes = cpu::host().vector_bytes;
  if (bytes == 64 && (supported & HWY_AVX3) != 0) return N_AVX3::kernels_of(dtype);
  if (bytes >= 32 && (supported & HWY_AVX2) != 0) return N_AVX2::kernels_of(dtype);
  return HWY_STATIC_DISPATCH(kernels_of)(dtype);
}

}  // namespace tilery::linalg
#endif
