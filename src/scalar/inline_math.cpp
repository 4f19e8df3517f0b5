#include "scalar/inline_math.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "core/interned.h"
#include "scalar/lowering.h"
#include "scalar/value_ops.h"

// The polynomials are minimax fits of the relative error on the ranges named beside them.
namespace tilery::scalar {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// The highest power's coefficient comes first.
Value polynomial(Value x, std::initializer_list<double> coefficients) {
  Value sum = *coefficients.begin();
  for (const double coefficient : std::span(coefficients).subspan(1))
    sum = fma(sum, x, coefficient);
  return sum;
}

/// Adding this rounds a small f32 to an integer, and leaves that integer in the sum's low bits.
constexpr double rounder = 0x1.8p23;

Value exp_f32(Value x) {
  // x = n ln2 + r. The bounds are past overflow and underflow, and NaN goes through them.
  x = smaller(89, larger(-104, x));
  constexpr double two_biases = rounder + 2 * 127;
  const Value biased = fma(x, log2e, two_biases);
  const Value n = biased - two_biases;
  constexpr double ln2_high = static_cast<float>(ln2);
  const Value r = fma(n, ln2_high - ln2, fma(n, -ln2_high, x));
  // |r| <= ln2 / 2
  const Value near_one =
      polynomial(r, {0.0013821055, 0.008368675, 0.041668262, 0.16666521, 0.49999994, 1, 1});
  // 2^n as two factors, each a normal number, so that only the last product rounds.
  const Value first = (bits_of(biased) >> 1) << 23;
  const Value second = (bits_of(biased) << 23) - first;
  return near_one * bitcast(first, Type::f32) * bitcast(second, Type::f32);
}

Value log_f32(Value x) {
  // x = 2^n (1 + r), with 1 + r between the roots of 1/2 and 2.
  constexpr int root_half_bits = 0x3f3504f3;
  const Value is_subnormal = x < 0x1p-126;
  const Value bits = bits_of(select(is_subnormal, x * 0x1p23, x));
  const Value exponent = (bits - root_half_bits) >> 23;
  const Value r = bitcast(bits - (exponent << 23), Type::f32) - 1;
  const Value n = convert(exponent, Type::f32) - select(is_subnormal, 23, x.like(0));
  const Value tail = polynomial(r, {0.08738795, -0.14307721, 0.14916354, -0.16570313, 0.1996224,
                                    -0.25001776, 0.33333945, -0.4999999});
  const Value result = fma(n, ln2, fma(tail, r * r, r));
  return select(x > 0, select(x < infinity, result, x), select(x == 0, -infinity, x.like(NAN)));
}

Value tanh_f32(Value x) {
  const Value size = smaller(10, abs(x));
  const Value square = size * size;
  // size <= 0.75
  const Value tail =
      polynomial(square, {-0.004769916, 0.019665595, -0.053390644, 0.1332653, -0.3333307});
  const Value near_zero = fma(tail * square, size, size);
  // Further out, 1 - 2 / (e^2x + 1) damps the exponential's error. e^2x = 2^(n + r), |r| <= 1/2.
  constexpr double one_bias = rounder + 127;
  const Value biased = fma(size, 2 * log2e, one_bias);
  const Value r = fma(size, 2 * log2e, one_bias - biased);
  const Value near_one =
      polynomial(r, {0.001326926, 0.0096713, 0.055507116, 0.24022247, 0.693147, 1});
  const Value far = 1 - 2 / fma(near_one, bitcast(bits_of(biased) << 23, Type::f32), 1);
  return copysign(select(size < 0.75, near_zero, far), x);
}

Value hypot_f32(Value a, Value b) {
  const Value x = convert(a, Type::f64);
  const Value y = convert(b, Type::f64);
  const Value length = convert(sqrt(fma(x, x, y * y)), Type::f32);
  return select(is_infinite(a) | is_infinite(b), infinity, length);
}

// The rest extend SLEEF's functions to the arguments that it leaves out or gets wrong.

/// Just above ln2, and short enough to be subtracted exactly from a large argument.
constexpr double shift = 0x1.62e6p-1;

/// e^x / 2, from e^(x - shift). SLEEF's exp, sinh and cosh overflow too soon.
Value half_exp(Value shifted_exp) {
  const auto correction = static_cast<double>(std::expm1(shift - std::numbers::ln2_v<long double>));
  return fma(shifted_exp, correction, shifted_exp);
}

Value is_near_overflow(Value x) { return x > by_width(x, 88, 709); }

Value exp_f64(Value x) {
  const Value y = exp(select(is_near_overflow(x), x - shift, x));
  return select(is_near_overflow(x), 2 * half_exp(y), y);
}

/// SLEEF's overflows two parts in a million too soon. There, a^b = a^(b - d) e^(d log a).
Value pow_f64(Value a, Value b) {
  const Value logarithm = log(abs(a));
  const Value is_at_top = (abs(b * logarithm - 1024 * ln2) < 1e-5) & ((a > 0) | (trunc(b) == b));
  const Value lowered = b * (1 - 0x1p-25);
  const Value y = pow(select(is_at_top, abs(a), a), select(is_at_top, lowered, b));
  const Value rest = (b - lowered) * logarithm;
  const Value size = fma(y, polynomial(rest, {1.0 / 6, 0.5, 1, 0}), y);
  const Value is_odd = trunc(b * 0.5) != b * 0.5;
  return select(b == 1, a, select(is_at_top, select(is_odd, copysign(size, a), size), y));
}

Value hyperbolic(Value x, Value usual, Value sign) {
  return select(is_near_overflow(abs(x)), copysign(half_exp(exp(abs(x) - shift)), sign), usual);
}

/// For a function that starts as x. SLEEF halves the argument, which loses the least subnormal.
Value keeping_tiny(Value x, Value usual) { return select(abs(x) < 0x1p-60, x, usual); }

/// For a function that is log(|x| / factor) far out, where f(x) = 2 f(sqrt(x * factor)).
Value through_root(Value (*function)(Value), Value x, double factor) {
  const Value is_far = abs(x) > by_width(x, 0x1p60, 0x1p500);
  const Value y = function(select(is_far, copysign(sqrt(abs(x) * factor), x), x));
  return select(is_far, y + y, y);
}

/// Takes off multiples of the divisor in three steps, so that no quotient overflows.
Value fmod_in_steps(Value a, Value b) {
  const double step = by_width(a, 0x1p93, 0x1p700);
  return fmod(fmod(fmod(a, b * step * step), b * step), b);
}

struct Rewrite {
  Primitive primitive;
  /// Both float types, if empty.
  std::optional<Type> type;
  Lowering lowering;
};

constexpr auto rewrites = std::to_array<Rewrite>({
    {Primitive::exp, Type::f32, exp_f32},
    {Primitive::log, Type::f32, log_f32},
    {Primitive::tanh, Type::f32, tanh_f32},
    {Primitive::hypot, Type::f32, hypot_f32},
    {Primitive::exp, Type::f64, exp_f64},
    {Primitive::pow, Type::f64, pow_f64},
    {Primitive::tan, {}, [](Value x) { return keeping_tiny(x, tan(x)); }},
    {Primitive::sinh, {}, [](Value x) { return hyperbolic(x, sinh(x), x); }},
    {Primitive::cosh, {}, [](Value x) { return hyperbolic(x, cosh(x), 1); }},
    {Primitive::asinh, {}, [](Value x) { return keeping_tiny(x, through_root(asinh, x, 0.5)); }},
    {Primitive::acosh, {}, [](Value x) { return through_root(acosh, x, 0.5); }},
    {Primitive::log1p, {}, [](Value x) { return keeping_tiny(x, through_root(log1p, x, 1)); }},
    {Primitive::fmod, {}, fmod_in_steps},
});

}  // namespace

const Program* inline_math(Primitive primitive, Type type) {
  const auto* rewrite = std::ranges::find_if(rewrites, [&](const Rewrite& each) {
    return each.primitive == primitive && each.type.value_or(type) == type;
  });
  if (rewrite == rewrites.end()) return nullptr;
  const bool is_f64 = type == Type::f64;
  static std::array<std::array<Interned<Program>, 2>, rewrites.size()> programs;
  return &programs[rewrite - rewrites.begin()][is_f64].get([&] {
    const std::vector dtypes(arity(primitive), is_f64 ? float64 : float32);
    return lower(name(primitive), rewrite->lowering, dtypes).program;
  });
}

}  // namespace tilery::scalar
