#pragma once

#include <limits>

#include "scalar/tracer.h"

// The primitives as operators and functions on traced values, under their preconditions.
namespace tilery::scalar {

inline Value operator+(Value a, Value b) { return Tracer::apply(Primitive::add, {a, b}); }
inline Value operator-(Value a, Value b) { return Tracer::apply(Primitive::subtract, {a, b}); }
inline Value operator*(Value a, Value b) { return Tracer::apply(Primitive::multiply, {a, b}); }
inline Value operator/(Value a, Value b) { return Tracer::apply(Primitive::divide, {a, b}); }
inline Value operator%(Value a, Value b) { return Tracer::apply(Primitive::remainder, {a, b}); }
inline Value operator&(Value a, Value b) { return Tracer::apply(Primitive::bit_and, {a, b}); }
inline Value operator|(Value a, Value b) { return Tracer::apply(Primitive::bit_or, {a, b}); }
inline Value operator^(Value a, Value b) { return Tracer::apply(Primitive::bit_xor, {a, b}); }
inline Value operator<<(Value a, Value b) { return Tracer::apply(Primitive::shift_left, {a, b}); }
inline Value operator>>(Value a, Value b) { return Tracer::apply(Primitive::shift_right, {a, b}); }
inline Value operator==(Value a, Value b) { return Tracer::apply(Primitive::equal, {a, b}); }
inline Value operator!=(Value a, Value b) { return Tracer::apply(Primitive::not_equal, {a, b}); }
inline Value operator<(Value a, Value b) { return Tracer::apply(Primitive::less, {a, b}); }
inline Value operator<=(Value a, Value b) { return Tracer::apply(Primitive::less_equal, {a, b}); }
inline Value operator>(Value a, Value b) { return b < a; }
inline Value operator>=(Value a, Value b) { return b <= a; }
inline Value operator!(Value x) { return x ^ true; }
inline Value operator-(Value x) {
  return is_float(x.type()) ? Tracer::apply(Primitive::negate, {x}) : 0 - x;
}

/// At least one of `a` and `b` must have a type.
inline Value select(Value condition, Value a, Value b) {
  return Tracer::apply(Primitive::select, {condition, a, b});
}
inline Value convert(Value x, Type type) {
  return x.tracer().change_type(Primitive::convert, x, type);
}
inline Value bitcast(Value x, Type type) {
  return x.tracer().change_type(Primitive::bitcast, x, type);
}

inline Value abs(Value x) { return Tracer::apply(Primitive::abs, {x}); }
inline Value sqrt(Value x) { return Tracer::apply(Primitive::sqrt, {x}); }
inline Value floor(Value x) { return Tracer::apply(Primitive::floor, {x}); }
inline Value ceil(Value x) { return Tracer::apply(Primitive::ceil, {x}); }
inline Value trunc(Value x) { return Tracer::apply(Primitive::trunc, {x}); }
inline Value rint(Value x) { return Tracer::apply(Primitive::rint, {x}); }
inline Value exp(Value x) { return Tracer::apply(Primitive::exp, {x}); }
inline Value exp2(Value x) { return Tracer::apply(Primitive::exp2, {x}); }
inline Value expm1(Value x) { return Tracer::apply(Primitive::expm1, {x}); }
inline Value log(Value x) { return Tracer::apply(Primitive::log, {x}); }
inline Value log2(Value x) { return Tracer::apply(Primitive::log2, {x}); }
inline Value log10(Value x) { return Tracer::apply(Primitive::log10, {x}); }
inline Value log1p(Value x) { return Tracer::apply(Primitive::log1p, {x}); }
inline Value sin(Value x) { return Tracer::apply(Primitive::sin, {x}); }
inline Value cos(Value x) { return Tracer::apply(Primitive::cos, {x}); }
inline Value tan(Value x) { return Tracer::apply(Primitive::tan, {x}); }
inline Value asin(Value x) { return Tracer::apply(Primitive::asin, {x}); }
inline Value acos(Value x) { return Tracer::apply(Primitive::acos, {x}); }
inline Value atan(Value x) { return Tracer::apply(Primitive::atan, {x}); }
inline Value sinh(Value x) { return Tracer::apply(Primitive::sinh, {x}); }
inline Value cosh(Value x) { return Tracer::apply(Primitive::cosh, {x}); }
inline Value tanh(Value x) { return Tracer::apply(Primitive::tanh, {x}); }
inline Value asinh(Value x) { return Tracer::apply(Primitive::asinh, {x}); }
inline Value acosh(Value x) { return Tracer::apply(Primitive::acosh, {x}); }
inline Value atanh(Value x) { return Tracer::apply(Primitive::atanh, {x}); }
inline Value erf(Value x) { return Tracer::apply(Primitive::erf, {x}); }
inline Value copysign(Value a, Value b) { return Tracer::apply(Primitive::copysign, {a, b}); }
inline Value pow(Value a, Value b) { return Tracer::apply(Primitive::pow, {a, b}); }
inline Value atan2(Value a, Value b) { return Tracer::apply(Primitive::atan2, {a, b}); }
inline Value hypot(Value a, Value b) { return Tracer::apply(Primitive::hypot, {a, b}); }
inline Value fmod(Value a, Value b) { return Tracer::apply(Primitive::fmod, {a, b}); }
inline Value fma(Value a, Value b, Value c) { return Tracer::apply(Primitive::fma, {a, b, c}); }

/// These two give `b` if either is NaN, which makes each one x86 instruction.
inline Value larger(Value a, Value b) { return select(a > b, a, b); }
inline Value smaller(Value a, Value b) { return select(a < b, a, b); }

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Value is_nan(Value x) { return Tracer::apply(Primitive::not_equal, {x, x}); }
inline Value is_infinite(Value x) { return abs(x) == infinity; }
inline Value is_finite(Value x) { return abs(x) < infinity; }

/// The number that suits the width of the float `x`.
inline double by_width(Value x, double for_f32, double for_f64) {
  return x.type() == Type::f32 ? for_f32 : for_f64;
}

/// The extremes of a type: the infinities, for floats.
Value lowest(Type type);
Value highest(Type type);

/// The bits of a float, as a signed integer.
inline Value bits_of(Value x) { return bitcast(x, x.type() == Type::f32 ? Type::i32 : Type::i64); }

/// Exactly what rounding took from `a + b`, unless that overflows (Knuth's two-sum).
Value sum_error(Value a, Value b);

}  // namespace tilery::scalar
