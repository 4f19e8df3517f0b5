// The portable solvers, as GPU kernels see them. Matrices are in registers if IN_REGISTERS is 1.
#pragma once

#include "linalg/portable/batch.h"
#include "tilery/kernel/partition.h"
#include "tilery/kernel/reduce.h"

#define TILERY_SOLVER __device__ __forceinline__
#define TILERY_UNROLL_BUNDLE _Pragma("unroll")
#if IN_REGISTERS
#define TILERY_SOLVER_LOOP _Pragma("unroll")
#else
#define TILERY_SOLVER_LOOP
#endif

namespace tilery::linalg {

TILERY_SOLVER double inverse_sqrt(double x) { return rsqrt(x); }

/// For a normal `x`. The hardware's 2 ULP would show in the vectors, so one Newton step follows.
TILERY_SOLVER float inverse_sqrt(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(fmaf(-x * y, y, 1), 0.5F * y, y);
}

template <class E>
TILERY_SOLVER E load_element(const E* place) {
  return *place;
}

// clang-format off
#include "linalg/portable/number.h"
#include "linalg/portable/edges.h"
#include "linalg/portable/jacobi.h"
#include "linalg/portable/tridiagonal.h"
#include "linalg/portable/small.h"
#include "linalg/portable/large.h"
// clang-format on

template <bool IsBlock, int Size>
struct GroupOf {
  using Type = kernel::SubGroup<Size>;
};

template <int Size>
struct GroupOf<true, Size> {
  using Type = kernel::WorkGroupOf<Size>;
};

/// Up to 32 threads of a warp, or a whole block of more.
template <int Size>
struct Team : GroupOf<(Size > 32), Size>::Type {
  using Group = typename GroupOf<(Size > 32), Size>::Type;

  TILERY_SOLVER void sync() const {
    if constexpr (Size > 32) {
      __syncthreads();
    } else {
      __syncwarp(~0U >> (32 - Size) << (threadIdx.x % 32 / Size * Size));
    }
  }
  template <class Real>
  TILERY_SOLVER Real sum(Real x) const {
    return kernel::reduce_over_group(Group{}, x, [](Real a, Real b) { return a + b; });
  }
  template <class Real>
  TILERY_SOLVER Real max(Real x) const {
    return kernel::reduce_over_group(Group{}, x, [](Real a, Real b) { return fmax(a, b); });
  }
};

template <>
struct Team<1> : Alone {};

}  // namespace tilery::linalg
