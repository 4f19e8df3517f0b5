#pragma once

#include "scalar/tracer.h"

// Operations on real floats that take more than one primitive.
namespace tilery::scalar::real {

Value sign(Value x);
Value sigmoid(Value x);
Value logaddexp(Value a, Value b);

/// In these two, NaN wins.
Value maximum(Value a, Value b);
Value minimum(Value a, Value b);

/// Python's `//` and `%`.
Value floor_divide(Value a, Value b);
Value remainder(Value a, Value b);

// These take and give stored parts: widening a half may lose a NaN's sign, and the last two
// depend on the format.
Values signbit(DType dtype, const Values& args);
/// Of a complex number, whether its real part is.
Values is_negative_zero(DType dtype, const Values& args);
Values copy_sign(DType dtype, const Values& args);
Values nextafter(DType dtype, const Values& args);
Values multiply_add(DType dtype, const Values& args);

}  // namespace tilery::scalar::real
