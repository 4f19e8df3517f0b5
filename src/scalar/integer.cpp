#include "scalar/integer.h"

#include "scalar/value_ops.h"

namespace tilery::scalar::integer {
namespace {

int width(Value x) { return 8 * size_of(x.type()); }

Value is_valid_shift(Value count) { return (count & -width(count)) == 0; }

/// `b` is neither 0 nor -1.
Value floor_quotient(Value a, Value b) {
  if (width(a) < 64) {
    // Vector units divide only floats. A quotient that is not whole is at least 1/b from the next
    // integer, which is more than rounding moves it in a float that holds `a` with bits to spare.
    const Type wide = width(a) == 32 ? Type::f64 : Type::f32;
    return convert(floor(convert(a, wide) / convert(b, wide)), a.type());
  }
  if (!is_signed(a.type())) return a / b;
  return a / b - convert((a % b != 0) & ((a ^ b) < 0), a.type());
}

}  // namespace

Value abs(Value x) { return is_signed(x.type()) ? select(x < 0, -x, x) : x; }

Value sign(Value x) { return smaller(is_signed(x.type()) ? larger(x, -1) : x, 1); }

Value floor_divide(Value a, Value b) {
  // Dividing by 0 or -1 can trap, and multiplying by them gives the wanted result.
  const Value traps = is_signed(a.type()) ? (b == 0) | (b == -1) : b == 0;
  return select(traps, a * b, floor_quotient(a, select(traps, 1, b)));
}

Value remainder(Value a, Value b) { return select(b == 0, 0, a - floor_divide(a, b) * b); }

Value pow(Value base, Value exponent) {
  const int low_bits = width(base) / 2 - 1;
  Value result = base.like(1);
  Value power = base;
  for (int bit = 0; bit < low_bits; ++bit) {
    result = select((exponent & (1 << bit)) != 0, result * power, result);
    power = power * power;
  }
  // By now an even base has wrapped to 0. An odd one has become 1 + t, where t * t wraps to 0, so
  // that (1 + t)^n = 1 + n * t.
  const Value high = exponent >> low_bits;
  result = select((power == 0) & (high != 0), 0, result * (1 + high * (power - 1)));
  if (!is_signed(base.type())) return result;
  return select((exponent < 0) & (integer::abs(base) != 1), 0, result);
}

Value shift_left(Value x, Value count) {
  return select(is_valid_shift(count), x << (count & (width(x) - 1)), 0);
}

Value shift_right(Value x, Value count) {
  if (is_signed(x.type())) return x >> select(is_valid_shift(count), count, width(x) - 1);
  return select(is_valid_shift(count), x >> (count & (width(x) - 1)), 0);
}

}  // namespace tilery::scalar::integer
