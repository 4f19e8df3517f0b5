#pragma once

#include "scalar/tracer.h"

namespace tilery::scalar {

/// A stored part as it is computed with: a half becomes f32, and the rest stay as they are.
Value widen(Value part, DType dtype);

/// The reverse of `widen`. A half is rounded once, from f32 or from f64.
Value narrow(Value x, DType dtype);

/// Of the two floats around an exact result, the one whose last bit is set, or the result itself if
/// it is a float. Rounding that to at least two fewer bits is the same as rounding the exact
/// result. `overshot` says that `nearest` is further from zero than the exact result.
Value round_to_odd(Value nearest, Value inexact, Value overshot);

/// `astype`. Refuses to drop an imaginary part.
const Function& cast_function(DType from, DType to);

}  // namespace tilery::scalar
