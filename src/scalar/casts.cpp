#include "scalar/casts.h"

#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/interned.h"
#include "scalar/value_ops.h"

namespace tilery::scalar {
namespace {

Value float_to_bfloat(Value x) {
  const Value bits = bitcast(x, Type::u32);
  const Value upper = bits >> 16;
  const Value nearest_even = (bits + 0x7fff + (upper & 1)) >> 16;
  // The quiet bit keeps a NaN whose payload is all in the lower half from becoming an infinity.
  return convert(select(is_nan(x), upper | 0x40, nearest_even), Type::u16);
}

/// A float that rounds to the same half as the integer does.
Value integer_for_half(Value x, DType half) {
  // What f32 cannot hold exactly overflows float16 anyway.
  if (size_of(x.type()) <= 2 || half == float16) return convert(x, Type::f32);
  if (size_of(x.type()) == 4) return convert(x, Type::f64);
  // Rounding to odd at bit 11 leaves the 53 bits that f64 holds.
  const Value odd = (x | ((x & 0x7ff) + 0x7ff)) & ~0x7ff;
  const Value nearest = convert(x, Type::f64);
  return select(abs(nearest) < 0x1p53, nearest, convert(odd, Type::f64));
}

Value saturate(Value x, Type type) {
  // Unsigned types need no test for NaN: `larger` turns it into their lowest value, 0.
  const Value number = is_signed(type) ? select(is_nan(x), 0, x) : x;
  const Value raised = larger(number, lowest(type));
  if (size_of(type) < size_of(x.type())) return convert(smaller(raised, highest(type)), type);
  // The highest integer is no float here, but the one after it is.
  const Value fits = raised < std::ldexp(1.0, 8 * size_of(type) - is_signed(type));
  return select(fits, convert(select(fits, raised, 0), type), highest(type));
}

Value cast_part(Value x, DType to) {
  const Type type = part_type(to);
  if (to == bool_) return x.type() == Type::boolean ? x : x != 0;
  if (is_half(to)) return narrow(is_float(x.type()) ? x : integer_for_half(x, to), to);
  return is_float(x.type()) && !is_float(type) ? saturate(x, type) : convert(x, type);
}

Function trace_cast(DType from, DType to) {
  if (part_count(from) > part_count(to) && to != bool_) {
    fail<TypeError>("astype: {} to {} would drop the imaginary part; take real() or abs() first",
                    name(from), name(to));
  }
  Tracer tracer;
  Values parts = tracer.input(from);
  for (Value& part : parts) part = cast_part(widen(part, from), to);
  if (part_count(from) > part_count(to)) parts = {parts[0] | parts[1]};
  if (part_count(from) < part_count(to)) parts.push_back(parts[0].like(0));
  const Program program = tracer.finish(parts);
  return {fmt::format("to_{}", name(to)), to, program, cost(program)};
}

}  // namespace

Value widen(Value part, DType dtype) {
  if (dtype == bfloat16) return bitcast(convert(part, Type::u32) << 16, Type::f32);
  if (dtype != float16) return part;
  return part.tracer().change_type(Primitive::half_to_float, part, Type::f32);
}

Value narrow(Value x, DType dtype) {
  if (!is_half(dtype)) return x;
  if (x.type() == Type::f64) {
    const Value nearest = convert(x, Type::f32);
    const Value back = convert(nearest, Type::f64);
    x = round_to_odd(nearest, back != x, abs(back) > abs(x));
  }
  if (dtype == bfloat16) return float_to_bfloat(x);
  return x.tracer().change_type(Primitive::float_to_half, x, Type::u16);
}

Value round_to_odd(Value nearest, Value inexact, Value overshot) {
  const Value bits = bits_of(nearest);
  const Value truncated = bits - convert(overshot, bits.type());
  return bitcast(truncated | convert(inexact, bits.type()), nearest.type());
}

const Function& cast_function(DType from, DType to) {
  static std::array<std::array<Interned<Function>, dtype_count>, dtype_count> functions;
  return functions[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)].get(
      [&] { return trace_cast(from, to); });
}

}  // namespace tilery::scalar
