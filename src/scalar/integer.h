#pragma once

#include "scalar/tracer.h"

// Integer operations as NumPy defines them. Each is defined for every input.
namespace tilery::scalar::integer {

Value abs(Value x);
Value sign(Value x);

/// These two round down, and give 0 for a divisor of 0.
Value floor_divide(Value a, Value b);
Value remainder(Value a, Value b);

/// A negative exponent gives the exact value, truncated.
Value pow(Value base, Value exponent);

/// A count that is negative or past the width shifts every bit out.
Value shift_left(Value x, Value count);
Value shift_right(Value x, Value count);

}  // namespace tilery::scalar::integer
