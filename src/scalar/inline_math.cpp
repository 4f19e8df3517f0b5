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

/// Adding this rounds a small number to an integer, and leaves that integer plus `biases` times the
/// exponent's bias in the sum's low bits.
double rounder(Value x, int biases) {
  return by_width(x, 0x1.8p23 + 127 * biases, 0x1.8p52 + 1023 * biases);
}

Value in_exponent_field(Value bits) { return bits << (bits.type() == Type::i32 ? 23 : 52); }

/// What rounding to the type of `x` takes from ln2.
double ln2_rest(Value x) {
  return by_width(x, ln2 - static_cast<float>(ln2), 2.3190468138462996e-17);
}

Value exp_by_polynomial(Value x) {
  // x = n ln2 + r. The bounds are past overflow and underflow, and NaN goes through them.
  x = smaller(by_width(x, 89, 710), larger(by_width(x, -104, -746), x));
  const Value biased = fma(x, log2e, rounder(x, 2));
  const Value n = biased - rounder(x, 2);
  const Value r = fma(n, -ln2_rest(x), fma(n, -ln2, x));
  // |r| <= ln2 / 2
  const Value near_one =
      x.type() == Type::f32
          ? polynomial(r, {0.0013821055, 0.008368675, 0.041668262, 0.16666521, 0.49999994, 1, 1})
          : polynomial(r, {2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06,
                           2.4801521057868204e-05, 0.00019841269863171557, 0.0013888888917367081,
                           0.008333333333330039, 0.041666666666623824, 0.16666666666666669,
                           0.5000000000000001, 1, 1});
  // 2^n as two factors, each a normal number, so that only the last product rounds.
  const Value first = in_exponent_field(bits_of(biased) >> 1);
  const Value second = in_exponent_field(bits_of(biased)) - first;
  return near_one * bitcast(first, x.type()) * bitcast(second, x.type());
}

Value with_special_logarithms(Value x, Value usual) {
  return select(x > 0, select(x < infinity, usual, x), select(x == 0, -infinity, x.like(NAN)));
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
  return with_special_logarithms(x, fma(n, ln2, fma(tail, r * r, r)));
}

Value log_f64(Value x) {
  // x = 2^n (1 + r) likewise. Few processors convert a vector of int64, so n goes into a float's
  // low bits.
  constexpr std::int64_t root_half_bits = 0x3fe6a09e667f3bcd;
  constexpr std::int64_t one_bits = 0x3ff0000000000000;
  const Value is_subnormal = x < 0x1p-1022;
  const Value bits = bits_of(select(is_subnormal, x * 0x1p52, x)) + (one_bits - root_half_bits);
  const Value r = bitcast((bits & 0xfffffffffffff) + root_half_bits, Type::f64) - 1;
  const Value n = bitcast(((bits >> 52) & 0x7ff) | 0x4330000000000000, Type::f64) -
                  select(is_subnormal, 0x1p52 + 1023 + 52, x.like(0x1p52 + 1023));
  // log(1 + r) = 2 atanh(s) = r - r^2/2 + s (r^2/2 + tail), whose first terms carry the least
  // error.
  const Value s = r / (2 + r);
  const Value square = s * s;
  const Value half_square = 0.5 * r * r;
  const Value tail = polynomial(
      square, {0.14617807153417325, 0.15331611722055008, 0.1818289243253687, 0.22222211089379496,
               0.28571428626253836, 0.3999999999989889, 0.666666666666667});
  // The leading bits of ln2 give an exact product, and what its sum with r loses is kept.
  const Value whole = n * 0x1.62e42fefa2p-1;
  const Value leading = whole + r;
  const Value lost = fma(n, 7.371002565167799e-13, (whole - leading) + r);
  const Value rest = fma(s, fma(tail, square, half_square), lost) - half_square;
  return with_special_logarithms(x, leading + rest);
}

/// With |x| = n ln2 / 2 + r, by the addition theorem, as tanh(n ln2 / 2) = (2^n - 1) / (2^n + 1).
Value tanh_by_addition(Value x) {
  const bool is_wide = x.type() == Type::f64;
  const Value size = smaller(by_width(x, 10, 20), abs(x));
  const Value biased = fma(size, 2 * log2e, rounder(x, 1));
  const Value n = biased - rounder(x, 1);
  Value r = fma(n, -ln2 / 2, size);
  if (is_wide) r = fma(n, -ln2_rest(x) / 2, r);
  const Value square = r * r;
  // |r| <= ln2 / 4
  const Value tail =
      is_wide
          ? polynomial(square, {0.003444629957125209, -0.00885729226168798, 0.021869370233454234,
                                -0.05396825277575638, 0.1333333333278028, -0.33333333333332477})
          : polynomial(square, {-0.052725558, 0.13331179, -0.33333323});
  const Value of_rest = fma(tail * square, r, r);
  const Value power = bitcast(in_exponent_field(bits_of(biased)), x.type());
  return copysign(fma(power + 1, of_rest, power - 1) / fma(power - 1, of_rest, power + 1), x);
}

Value erf_f32(Value x) {
  constexpr double seam = 0.9375;
  // Past 4 it rounds to 1.
  const Value size = smaller(4, abs(x));
  const Value rest = polynomial(x * x, {8.267402e-05, -0.00081180607, 0.0051988284, -0.026858496,
                                        0.11283679, -0.37612632, 0.12837917});
  // log(erfc(size)) / size + 1, weighted by erfc.
  const Value decay = polynomial(size, {-1.2149894e-05, 0.0003319821, -0.003679706, 0.023840679,
                                        -0.10632795, -0.6350964, -0.12866199});
  const Value far = copysign(1 - exp_by_polynomial(fma(decay, size, -size)), x);
  return select(size > seam, far, fma(rest, x, x));
}

Value hypot_f32(Value a, Value b) {
  const Value x = convert(a, Type::f64);
  const Value y = convert(b, Type::f64);
  const Value length = convert(sqrt(fma(x, x, y * y)), Type::f32);
  return select(is_infinite(a) | is_infinite(b), infinity, length);
}

Value hypot_f64(Value a, Value b) {
  const Value is_a_larger = abs(a) > abs(b);
  const Value most = abs(select(is_a_larger, a, b));
  const Value is_huge = most > 0x1p400;
  const Value is_tiny = most < 0x1p-400;
  const Value scale = select(is_huge, 0x1p-600, select(is_tiny, 0x1p600, a.like(1)));
  const Value x = most * scale;
  const Value y = select(is_a_larger, b, a) * scale;
  const Value root = sqrt(fma(x, x, y * y));
  // One step of Newton's, from what the root's square misses by.
  const Value square = root * root;
  const Value miss = fma(y, y, fma(x, x, -square)) - fma(root, root, -square);
  const Value length = select(x == 0, root, root + miss / (root + root));
  return select(is_infinite(a) | is_infinite(b), infinity,
                length * select(is_huge, 0x1p600, select(is_tiny, 0x1p-600, a.like(1))));
}

// The rest extend SLEEF's functions to the arguments that it leaves out or gets wrong.

/// Just above ln2, and short enough to be subtracted exactly from a large argument.
constexpr double shift = 0x1.62e6p-1;

/// e^x / 2, from e^(x - shift). SLEEF's exp, sinh and cosh overflow too soon.
Value half_exp(Value shifted_exp) {
  constexpr double correction = 0x1.d0112eb0202d6p-17;  // e^shift / 2 - 1
  return fma(shifted_exp, correction, shifted_exp);
}

Value is_near_overflow(Value x) { return x > by_width(x, 88, 709); }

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
    {Primitive::exp, {}, exp_by_polynomial},
    {Primitive::log, Type::f32, log_f32},
    {Primitive::log, Type::f64, log_f64},
    {Primitive::tanh, {}, tanh_by_addition},
    {Primitive::erf, Type::f32, erf_f32},
    {Primitive::hypot, Type::f32, hypot_f32},
    {Primitive::hypot, Type::f64, hypot_f64},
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
    return lower(name(primitive), rewrite->lowering, dtypes.back(), dtypes).program;
  });
}

}  // namespace tilery::scalar
