#pragma once

#include "scalar/tracer.h"

namespace tilery::scalar::special {

/// exp(x^2) erfc(x), for a finite x >= 0.
Value scaled_erfc(Value x);
Value erfc(Value x);

/// |ndtri(p)|, for 0 < p <= 1/2, with the same bits on every device. It alone also takes f32, for
/// p >= 2^-66.
Value tail_quantile(Value p);
Value ndtri(Value p);

}  // namespace tilery::scalar::special
