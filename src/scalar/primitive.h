#pragma once

#include <cstdint>
#include <string_view>

#include "tilery/dtype.h"

namespace tilery::scalar {

/// What emitters compute with. A half is its 16 bits as `u16`; a complex number is two floats.
enum class Type : std::uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 };

/// Bytes in memory; 1 for boolean.
int size_of(Type type);
std::string_view name(Type type);
constexpr bool is_float(Type type) { return type >= Type::f32; }
constexpr bool is_signed(Type type) { return type >= Type::i8 && type <= Type::i64; }

/// An element of `dtype` is `part_count` values of `part_type`.
Type part_type(DType dtype);
int part_count(DType dtype);

/// The operations that every emitter implements. Arguments have one type, which is the result's,
/// unless said otherwise. Floats follow IEEE 754 and integers wrap.
enum class Primitive : std::uint8_t {
  add,  // these three: not boolean
  subtract,
  multiply,
  divide,     // integers truncate; the divisor must not be 0, nor -1 under the lowest value
  remainder,  // integers only, likewise; has the dividend's sign
  bit_and,    // these three: integers and boolean
  bit_or,
  bit_xor,
  shift_left,   // the count must be in [0, bits)
  shift_right,  // likewise; arithmetic if signed
  equal,        // these four give boolean, and take no boolean; only not_equal holds for NaN
  not_equal,
  less,
  less_equal,
  select,         // (boolean, a, b)
  convert,        // never to boolean; a float that becomes an integer must be in its range
  bitcast,        // between types of one size, neither boolean
  half_to_float,  // u16 to f32
  float_to_half,  // f32 to u16, rounding to nearest even
  // A loop looks up elements with these.
  address_of,  // i64: where a value lies that is loaded from memory; not inside a loop
  value_at,    // of any type, at an i64 address; only inside a loop
  // From here on, floats only. These are exact or correctly rounded.
  negate,
  abs,
  copysign,
  sqrt,
  fma,
  floor,
  ceil,
  trunc,
  rint,
  // For solvers, which take what is quickest on each device. An element's value is still its own.
  quick_fma,  // rounded twice by a processor that has no `fma`
  quick_max,  // these two give either argument if one is NaN or both are zeros
  quick_min,
  quick_divide,  // these three: within 2 ULP, if the last argument and its inverse are normal
  quick_sqrt,
  quick_inverse_sqrt,
  // From here on, each device's math library supplies the C function of the same name.
  exp,
  exp2,
  expm1,
  log,
  log2,
  log10,
  log1p,
  pow,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  hypot,
  fmod,
  // This value and those after it are the rows of scalar/packed.h, on u32.
  first_packed,
};

constexpr bool is_packed(Primitive primitive) { return primitive >= Primitive::first_packed; }
constexpr bool is_quick(Primitive primitive) {
  return primitive >= Primitive::quick_fma && primitive <= Primitive::quick_inverse_sqrt;
}
constexpr bool is_library_call(Primitive primitive) {
  return primitive >= Primitive::exp && !is_packed(primitive);
}

/// The enumerator's spelling.
std::string_view name(Primitive primitive);
int arity(Primitive primitive);

/// Rough time in units of one addition.
int cost(Primitive primitive, Type type);

}  // namespace tilery::scalar
