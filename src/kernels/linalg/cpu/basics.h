// What the portable solvers ask of the CPU, and the split among threads. The build compiles a
// source with lanes once for each TILERY_INSTRUCTION_SET, and tells Highway the same.
#pragma once

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "runtime/scratch.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

#ifdef TILERY_INSTRUCTION_SET
#define TILERY_SOLVER HWY_INLINE
#else
#define TILERY_INSTRUCTION_SET plain
#define TILERY_WITHOUT_FMA
#define TILERY_SOLVER inline
#endif
#define TILERY_UNROLL_BUNDLE _Pragma("GCC unroll 16")
#define TILERY_UNROLL_TERMS
// The pragmas come last, since GCC 14 loses what follows one in a macro.
#define TILERY_BEGIN_SOLVERS                         \
  namespace tilery::linalg::TILERY_INSTRUCTION_SET { \
  namespace {                                        \
  HWY_BEFORE_NAMESPACE();
#define TILERY_END_SOLVERS \
  }                        \
  }                        \
  HWY_AFTER_NAMESPACE();

TILERY_BEGIN_SOLVERS

namespace hn = hwy::HWY_NAMESPACE;
using std::copysign, std::fabs, std::ilogb, std::ldexp, std::log, std::memcpy, std::sqrt;

#ifdef TILERY_WITHOUT_FMA
/// The standard one would be a call.
template <std::floating_point T>
T fma(T a, T b, T c) {
  return a * b + c;
}
#else
using std::fma;
#endif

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
HWY_INLINE Real quick_inverse(Real x) {
  return Real(1) / x;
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

/// Calls `work(first, count)` for runs of up to `lanes` items, on all threads. An item takes
/// `cost`.
template <class Work>
void for_each_run(std::int64_t items, int lanes, std::int64_t cost, const Work& work) {
  constexpr std::int64_t task_cost = 1 << 14;
  const std::int64_t task = kernel::tile_count(task_cost, cost * lanes) * lanes;
  runtime::parallel_for(kernel::tile_count(items, task), [&](std::int64_t number) {
    const auto share = kernel::tile_at(items, task, number);
    for (std::int64_t done = 0; done < share.size; done += lanes) {
      work(share.offset + done, static_cast<int>(std::min<std::int64_t>(lanes, share.size - done)));
    }
  });
}

TILERY_END_SOLVERS
