// The quick primitives of scalar/primitive.h.
#pragma once

namespace tilery::cuda {

template <class Real>
__device__ __forceinline__ Real quick_fma(Real a, Real b, Real c) {
  return fma(a, b, c);
}

__device__ __forceinline__ float quick_max(float a, float b) { return fmaxf(a, b); }
__device__ __forceinline__ float quick_min(float a, float b) { return fminf(a, b); }
// No instruction takes doubles, and `fmax` would spend two more on NaN.
__device__ __forceinline__ double quick_max(double a, double b) { return a > b ? a : b; }
__device__ __forceinline__ double quick_min(double a, double b) { return a < b ? a : b; }

/// The hardware gives 20 bits, and one cubic step the rest.
__device__ __forceinline__ double quick_inverse_sqrt(double x) {
  double y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x * y, y, 1.0);
  return fma(fma(error, 0.375, 0.5), y * error, y);
}

/// The hardware's 2 ULP would show in eigenvectors, so one Newton step follows.
__device__ __forceinline__ float quick_inverse_sqrt(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return fmaf(fmaf(-x * y, y, 1), 0.5F * y, y);
}

template <class Real>
__device__ __forceinline__ Real quick_sqrt(Real x) {
  return x * quick_inverse_sqrt(x);
}

/// For a normal `x` of either sign.
__device__ __forceinline__ float quick_inverse(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

/// The hardware gives 20 bits, and one cubic step the rest.
__device__ __forceinline__ double quick_inverse(double x) {
  double y;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  const double error = fma(-x, y, 1.0);
  return fma(y, fma(error, error, error), y);
}

template <class Real>
__device__ __forceinline__ Real quick_divide(Real a, Real b) {
  return a * quick_inverse(b);
}

}  // namespace tilery::cuda
