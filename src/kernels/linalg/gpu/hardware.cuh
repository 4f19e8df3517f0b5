// What the solvers ask of a GPU.
#pragma once

#include "cuda/quick.cuh"
#include "tilery/kernel/partition.h"

#define TILERY_BEGIN_SOLVERS namespace tilery::linalg {
#define TILERY_END_SOLVERS }
#define TILERY_SOLVER __device__ __forceinline__
#define TILERY_UNROLL_BUNDLE _Pragma("unroll")
#define TILERY_UNROLL_TERMS _Pragma("unroll 4")

namespace tilery::linalg {

template <class E>
TILERY_SOLVER E load_element(const E* place) {
  return *place;
}

using cuda::quick_divide, cuda::quick_inverse, cuda::quick_sqrt;

template <class Real>
TILERY_SOLVER Real inverse_sqrt(Real x) {
  return cuda::quick_inverse_sqrt(x);
}

/// (x, y) becomes (c x + s y, c y - s x). From plain C++ the compiler makes as many moves between
/// registers as products.
#define TILERY_TURN_IN_PLACE(Real, type, kind)                                       \
  TILERY_SOLVER void turn_in_place(Real& x, Real& y, Real c, Real s) {               \
    asm volatile("{ .reg." type " sy, sx; mul.rn." type " sy, %1, %3; mul.rn." type  \
                 " sx, %0, %4;"                                                      \
                 "fma.rn." type " %0, %0, %2, sy; fma.rn." type " %1, %1, %2, sx; }" \
                 : "+" kind(x), "+" kind(y)                                          \
                 : kind(c), kind(s), kind(-s));                                      \
  }
TILERY_TURN_IN_PLACE(float, "f32", "f")
TILERY_TURN_IN_PLACE(double, "f64", "d")
#undef TILERY_TURN_IN_PLACE

/// What the launch asked for.
template <class T>
TILERY_SOLVER T* shared_memory() {
  extern __shared__ __align__(32) unsigned char shared_bytes[];
  return reinterpret_cast<T*>(shared_bytes);
}

/// A barrier for a cluster of so many blocks, which also orders global memory. One block is taken
/// to have a barrier of its own.
template <int Blocks>
TILERY_SOLVER void sync_cluster() {
  if constexpr (Blocks > 1)
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

}  // namespace tilery::linalg
