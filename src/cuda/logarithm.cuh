#pragma once

namespace tilery::cuda {

/// The highest power's coefficient comes first. An array of them would lie in local memory.
template <class... Floats>
__device__ __forceinline__ float polynomial(float x, float sum, Floats... lower) {
  ((sum = fmaf(sum, x, lower)), ...);
  return sum;
}

/// Within 1 ULP, as `logf` is, in three quarters of its instructions. The hardware's rough
/// logarithm gives the exponent, and the results for zero, infinity and negative numbers.
__device__ __forceinline__ float logarithm(float x) {
  // Adding this rounds to an integer, which it leaves in the low bits.
  constexpr float rounder = 0x1.8p23F;
  const bool is_subnormal = x < 0x1p-126F;
  if (is_subnormal) x *= 0x1p23F;
  float rough;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(x));
  // x = 2^n (1 + r), with 1 + r between the roots of 1/2 and 2.
  const float rounded = rough + rounder;
  const float n = rounded - (is_subnormal ? rounder + 23 : rounder);
  const float r = __uint_as_float(__float_as_uint(x) - (__float_as_uint(rounded) << 23)) - 1;
  // The CPU's polynomial, in scalar/inline_math.cpp.
  const float tail = polynomial(r, 0.08738795F, -0.14307721F, 0.14916354F, -0.16570313F, 0.1996224F,
                                -0.25001776F, 0.33333945F, -0.4999999F);
  return fmaf(n, 0.69314718F, fmaf(tail, r * r, r));
}

}  // namespace tilery::cuda
