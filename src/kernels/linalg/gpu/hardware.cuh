// What the solvers ask of a GPU. Matrices are in registers if a kernel's source sets IN_REGISTERS.
#pragma once

#include "tilery/kernel/partition.h"

#define TILERY_BEGIN_SOLVERS namespace tilery::linalg {
#define TILERY_END_SOLVERS }
#define TILERY_SOLVER __device__ __forceinline__
#define TILERY_SOLVER_RARE_LOOP _Pragma("unroll 1")
#define TILERY_UNROLL_BUNDLE _Pragma("unroll")
#define TILERY_UNROLL_TERMS _Pragma("unroll 4")

namespace tilery::linalg {

#if IN_REGISTERS
#define TILERY_SOLVER_LOOP _Pragma("unroll")
constexpr bool in_registers = true;
#else
#define TILERY_SOLVER_LOOP
constexpr bool in_registers = false;
#endif

template <class E>
TILERY_SOLVER E load_element(const E* place) {
  return *place;
}

/// For a normal `x`. The hardware gives 20 bits, and one cubic step the rest.
TILERY_SOLVER double inverse_sqrt(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x * y, y, 1.0);
  return fma(fma(error, 0.375, 0.5), y * error, y);
}

/// For a normal `x`. The hardware's 2 ULP would show in the vectors, so one Newton step follows.
TILERY_SOLVER float inverse_sqrt(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(fmaf(-x * y, y, 1), 0.5F * y, y);
}

template <class Real>
TILERY_SOLVER Real quick_sqrt(Real x) {
  return x * inverse_sqrt(x);
}

TILERY_SOLVER float quick_divide(float a, float b) { return __fdividef(a, b); }
TILERY_SOLVER double quick_divide(double a, double b) { return a / b; }

/// For a normal `x` of either sign.
TILERY_SOLVER float quick_inverse(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

/// The hardware gives 20 bits, and one cubic step the rest.
TILERY_SOLVER double quick_inverse(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(y, fma(error, error, error), y);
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
