#include "scalar/powers_of_two.h"

#include <cmath>

namespace tilery::scalar {
namespace {

/// 2^n in the type of `like`. It must be a normal number.
Value normal_power(Value like, Value n) {
  const Value one = bits_of(like.like(1));
  return bitcast(one + (convert(n, one.type()) << fraction_bits(like)), like.type());
}

}  // namespace

Value within_range(Value power, int range) {
  return smaller(larger(power, std::ldexp(1.0, -range)), std::ldexp(1.0, range));
}

Value exponent_of(Value size) {
  const int bits = fraction_bits(size);
  const int bias = exponent_range(size) + 1;
  const Value is_subnormal = size < std::ldexp(1.0, 1 - bias);
  const Value normal = select(is_subnormal, size * std::ldexp(1.0, bits), size);
  const Value field = convert(bits_of(normal) >> bits, Type::i32);
  return field - select(is_subnormal, bias + bits, field.like(bias));
}

Value times_power_of_two(Value x, Value exponent) {
  const int most = 2 * exponent_range(x);
  const Value bounded = convert(smaller(larger(exponent, -most), most), bits_of(x).type());
  const Value half = bounded >> 1;
  return x * normal_power(x, half) * normal_power(x, bounded - half);
}

Value any_times_power_of_two(Value x, Value exponent) {
  const int range = exponent_range(x);
  const auto take_factor = [&] {
    const Value step = larger(smaller(exponent, range + 1), -range);
    exponent = exponent - step;
    return normal_power(x, step);
  };
  // Three normal factors span all that matters. The one nearest to 1 comes first, so that a product
  // that is rounded is the last, or else becomes zero.
  const Value last = take_factor();
  const Value middle = take_factor();
  return x * take_factor() * middle * last;
}

Values is_ordinary(DType /*dtype*/, const Values& parts) {
  // Unlike the larger part, the sum is NaN if either is.
  const Value size = parts.size() == 1 ? abs(parts[0]) : abs(parts[0]) + abs(parts[1]);
  const double bound = std::ldexp(1.0, (exponent_range(size) + 2) / 4);
  return {(size < bound) & ((size >= 2 / bound) | (size == 0))};
}

Values exponent_of_parts(DType /*dtype*/, const Values& parts) {
  const Value size = parts.size() == 1 ? abs(parts[0]) : larger(abs(parts[0]), abs(parts[1]));
  return {select(size == 0, exponent_of_zero, exponent_of(size))};
}

Values parts_times_power_of_two(DType /*dtype*/, const Values& args) {
  Values parts(args.begin(), args.end() - 1);
  for (Value& part : parts) part = any_times_power_of_two(part, args.back());
  return parts;
}

}  // namespace tilery::scalar
