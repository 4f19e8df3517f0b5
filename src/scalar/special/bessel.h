#pragma once

#include "scalar/tracer.h"

// Bessel functions. `order` is 0 or 1.
namespace tilery::scalar::special {

Value bessel_i(int order, Value x);
/// exp(-|x|) I(x)
Value scaled_bessel_i(int order, Value x);
Value bessel_k(int order, Value x);
/// exp(x) K(x)
Value scaled_bessel_k(int order, Value x);
Value bessel_j(int order, Value x);
Value bessel_y(int order, Value x);

}  // namespace tilery::scalar::special
