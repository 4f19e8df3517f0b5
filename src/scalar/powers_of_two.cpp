#include "scalar/powers_of_two.h"

#include <cmath>

namespace tilery::scalar {

Value within_range(Value power, int range) {
  return smaller(larger(power, std::ldexp(1.0, -range)), std::ldexp(1.0, range));
}

Value times_power_of_two(Value x, Value exponent) {
  const int most = 2 * exponent_range(x);
  const Value one = bits_of(x.like(1));
  const auto power = [&](Value n) { return bitcast(one + (n << fraction_bits(x)), x.type()); };
  const Value bounded = convert(smaller(larger(exponent, -most), most), one.type());
  const Value half = bounded >> 1;
  return x * power(half) * power(bounded - half);
}

}  // namespace tilery::scalar
