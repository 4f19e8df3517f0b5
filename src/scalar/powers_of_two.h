#pragma once

#include "scalar/value_ops.h"

// Powers of two as floats, taken from and made of exponent bits. Scaling by one rounds nothing.
namespace tilery::scalar {

inline int fraction_bits(Value x) { return x.type() == Type::f32 ? 23 : 52; }
/// The largest n for which 2^n and 2^-n are both normal numbers of the type of `x`.
inline int exponent_range(Value x) { return x.type() == Type::f32 ? 126 : 1022; }

/// |x| rounded down to a power of two. Subnormals give 0, and NaN gives infinity.
inline Value binade(Value x) { return bitcast(bits_of(x) & bits_of(x.like(infinity)), x.type()); }

/// `a / b` without a division. Negative or 0 if that is below the normal numbers.
inline Value power_ratio(Value a, Value b) {
  return bitcast(bits_of(a) + (bits_of(b.like(1)) - bits_of(b)), b.type());
}

inline Value power_reciprocal(Value x) { return power_ratio(x.like(1), x); }

/// The nearest to `power` from 2^-range to 2^range.
Value within_range(Value power, int range);

/// floor(log2(size)) as an int32, for subnormals too.
Value exponent_of(Value size);

/// `x * 2^exponent`, for any integer exponent, if `x` is not close to either end of the range.
Value times_power_of_two(Value x, Value exponent);
/// The same for any `x`, rounded once, at the cost of a third multiplication.
Value any_times_power_of_two(Value x, Value exponent);

// What ops/scaling.h does to an element.

/// Below the difference of any two other exponents.
inline constexpr int exponent_of_zero = -8192;

Values is_ordinary(DType dtype, const Values& parts);
Values exponent_of_parts(DType dtype, const Values& parts);
/// The exponent comes last.
Values parts_times_power_of_two(DType dtype, const Values& args);

}  // namespace tilery::scalar
