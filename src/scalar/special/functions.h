#pragma once

#include "scalar/tracer.h"

namespace tilery::scalar::special {

// The gamma function and its kin.

Value lgamma(Value x);
Value digamma(Value x);
Value zeta(Value s, Value q);
Value polygamma(Value n, Value x);

/// log(a! e^a / a^a), for a > 0: what is left of the factorial without its large factors.
Value log_reduced_factorial(Value a);

/// log(factor^s gamma(a + s) / gamma(a)), for a > 0 and 0 < s < 2. Its error shrinks with `s`.
Value log_rising(Value a, Value s, Value factor);

// The normal distribution.

/// exp(x^2) erfc(x), for a finite x >= 0.
Value scaled_erfc(Value x);
Value erfc(Value x);

/// |ndtri(p)|, for 0 < p <= 1/2, with the same bits on every device. It alone also takes f32, for
/// p >= 2^-66.
Value tail_quantile(Value p);
Value ndtri(Value p);

// The regularised incomplete gamma and beta functions.

Value igamma(Value a, Value x);
Value igammac(Value a, Value x);
Value betainc(Value a, Value b, Value x);

// Bessel functions. `order` is 0 or 1.

Value bessel_i(int order, Value x);
/// exp(-|x|) I(x)
Value scaled_bessel_i(int order, Value x);
Value bessel_k(int order, Value x);
/// exp(x) K(x)
Value scaled_bessel_k(int order, Value x);
Value bessel_j(int order, Value x);
Value bessel_y(int order, Value x);

}  // namespace tilery::scalar::special
