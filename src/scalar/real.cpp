#include "scalar/real.h"

#include <numbers>

#include "core/dtype.h"
#include "scalar/casts.h"
#include "scalar/value_ops.h"

namespace tilery::scalar::real {
namespace {

/// Whether truncating the quotient rounded it up.
Value rounded_up(Value rest, Value divisor) { return (rest != 0) & ((rest < 0) ^ (divisor < 0)); }

}  // namespace

Value sign(Value x) { return select(x == 0, 0, select(is_nan(x), x, copysign(1, x))); }

Value sigmoid(Value x) {
  // The exponent is never positive, so tiny results are not lost to an overflow.
  const Value decay = exp(-abs(x));
  return select(x < 0, decay, 1) / (1 + decay);
}

Value logaddexp(Value a, Value b) {
  // Equal infinities have no difference.
  return larger(a, b) + select(a == b, std::numbers::ln2, log1p(exp(-abs(a - b))));
}

Value maximum(Value a, Value b) { return select(is_nan(a), a, larger(a, b)); }
Value minimum(Value a, Value b) { return select(is_nan(a), a, smaller(a, b)); }

Value floor_divide(Value a, Value b) {
  // floor(a / b) is one too high where the division rounds up to an integer, as in 1 // 0.1.
  const Value rest = fmod(a, b);
  const Value truncated = (a - rest) / b;
  const Value almost_whole = select(rounded_up(rest, b), truncated - 1, truncated);
  const Value below = floor(almost_whole);
  const Value whole = select(almost_whole - below > 0.5, below + 1, below);
  return select(b == 0, a / b, copysign(whole, a / b));
}

Value remainder(Value a, Value b) {
  const Value rest = fmod(a, b);
  return copysign(select(rounded_up(rest, b), rest + b, rest), b);
}

Values signbit(DType dtype, const Values& args) {
  return {is_half(dtype) ? args[0] > 0x7fff : bits_of(args[0]) < 0};
}

Values is_negative_zero(DType dtype, const Values& args) {
  const Value bits = is_half(dtype) ? bitcast(args[0], Type::i16) : bits_of(args[0]);
  return {bits == lowest(bits.type())};
}

Values copy_sign(DType dtype, const Values& args) {
  return {is_half(dtype) ? (args[0] & 0x7fff) | (args[1] & 0x8000) : copysign(args[0], args[1])};
}

Values nextafter(DType dtype, const Values& args) {
  const Value from = widen(args[0], dtype);
  const Value to = widen(args[1], dtype);
  const auto bits = [&](Value stored) { return is_half(dtype) ? stored : bits_of(stored); };
  const Value start = bits(args[0]);
  // Floats of one sign are ordered as their bits are.
  const Value neighbour = select((from < to) ^ (from < 0), start + 1, start - 1);
  const Value tiniest = (bits(args[1]) & (start.like(1) << (8 * itemsize(dtype) - 1))) | 1;
  const Value moved = bitcast(select(from == 0, tiniest, neighbour), args[0].type());
  return {select(is_nan(from), args[0], select(is_nan(to) | (from == to), args[1], moved))};
}

Values multiply_add(DType dtype, const Values& args) {
  if (!is_half(dtype)) return {fma(args[0], args[1], args[2])};
  const auto wide = [&](Value half) { return convert(widen(half, dtype), Type::f64); };
  const Value exact_product = wide(args[0]) * wide(args[1]);
  const Value sum = exact_product + wide(args[2]);
  const Value error = sum_error(exact_product, wide(args[2]));
  return {narrow(round_to_odd(sum, abs(error) > 0, error * sum < 0), dtype)};
}

}  // namespace tilery::scalar::real
