#pragma once

#include "scalar/tracer.h"

namespace tilery::scalar::special {

Value lgamma(Value x);
Value digamma(Value x);
Value zeta(Value s, Value q);
Value polygamma(Value n, Value x);

/// log(a! e^a / a^a), for a > 0: what is left of the factorial without its large factors.
Value log_reduced_factorial(Value a);

/// log(factor^s gamma(a + s) / gamma(a)), for a > 0 and 0 < s < 2. Its error shrinks with `s`.
Value log_rising(Value a, Value s, Value factor);

}  // namespace tilery::scalar::special
