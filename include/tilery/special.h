#pragma once

#include "tilery/tensor.h"

// Special functions of real numbers. They broadcast and promote as `erf` and `hypot` do, compute in
// float64 and round once. Outside its domain a function gives NaN.
namespace tilery {

/// 1 - erf(x), accurate where that is small.
TILERY_API Tensor erfc(const Tensor& x);
/// The quantile of the standard normal distribution, for a probability.
TILERY_API Tensor ndtri(const Tensor& x);

/// log|gamma(x)|
TILERY_API Tensor lgamma(const Tensor& x);
/// The derivative of `lgamma`.
TILERY_API Tensor digamma(const Tensor& x);
/// The nth derivative of `digamma`, for a whole n >= 0.
TILERY_API Tensor polygamma(const Operand& n, const Operand& x);
/// Hurwitz's function: the sum of (q + k)^-x over k >= 0, for x > 1.
TILERY_API Tensor zeta(const Operand& x, const Operand& q);

/// The regularised lower incomplete gamma function, P(a, x).
TILERY_API Tensor igamma(const Operand& a, const Operand& x);
/// 1 - igamma(a, x), accurate where that is small.
TILERY_API Tensor igammac(const Operand& a, const Operand& x);
/// The regularised incomplete beta function.
TILERY_API Tensor betainc(const Operand& a, const Operand& b, const Operand& x);

TILERY_API Tensor bessel_i0(const Tensor& x);
TILERY_API Tensor bessel_i1(const Tensor& x);
TILERY_API Tensor bessel_j0(const Tensor& x);
TILERY_API Tensor bessel_j1(const Tensor& x);
TILERY_API Tensor bessel_k0(const Tensor& x);
TILERY_API Tensor bessel_k1(const Tensor& x);
TILERY_API Tensor bessel_y0(const Tensor& x);
TILERY_API Tensor bessel_y1(const Tensor& x);
/// These two are scaled by exp(-|x|).
TILERY_API Tensor bessel_i0e(const Tensor& x);
TILERY_API Tensor bessel_i1e(const Tensor& x);
/// These two are scaled by exp(x).
TILERY_API Tensor bessel_k0e(const Tensor& x);
TILERY_API Tensor bessel_k1e(const Tensor& x);

}  // namespace tilery
