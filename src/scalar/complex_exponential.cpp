#include <numbers>

#include "scalar/complex.h"
#include "scalar/value_ops.h"

namespace tilery::scalar::complex {
namespace {

using std::numbers::ln2;

/// power(x) * (cos(angle) + i sin(angle)), where `power` is a real exponential.
Complex polar(Value (*power)(Value), Value x, Value angle) {
  // Where the length alone may overflow, its root is multiplied in twice.
  const Value is_large = x > by_width(x, 88, 709);
  const Value length = power(select(is_large, x * 0.5, x));
  // A length of 0 or infinity outweighs an angle that is unknown.
  const Value is_aimless = is_infinite(x) & !is_finite(angle);
  const Complex unit{
      select(is_aimless, 1, cos(angle)),
      select(is_aimless & (x < 0), select(angle < 0, -angle.like(0), 0), sin(angle))};
  const Complex result = scaled(scaled(unit, length), select(is_large, length, 1));
  return {result.re, select(angle == 0, angle, result.im)};
}

/// first + |z|^2, as if computed in twice the precision.
Value plus_norm(Value first, Complex z) {
  Value sum = first;
  Value lost = first.like(0);
  for (const Value& part : {z.re, z.im}) {
    const Value square = part * part;
    lost = lost + (sum_error(sum, square) + fma(part, part, -square));
    sum = sum + square;
  }
  return sum + lost;
}

/// `excess` is |z|^2 - 1. Near the unit circle it holds the digits that |z| rounds away.
Complex log_with_excess(Complex z, Value excess) {
  const Value scale = safe_scale(z);
  const Value far = log(abs(scaled(z, scale))) - log(scale);
  const Value is_near = (excess > -0.75) & (excess < 3);
  return {select(is_near, log1p(excess) * 0.5, far), atan2(z.im, z.re)};
}

Complex converted(Complex z, Type type) { return {convert(z.re, type), convert(z.im, type)}; }

}  // namespace

Complex exp(Complex z) { return polar(scalar::exp, z.re, z.im); }

Complex exp2(Complex z) { return polar(scalar::exp2, z.re, z.im * ln2); }

Complex expm1(Complex z) {
  const Complex plain = exp(z);
  // cos(y) - 1 = -2 sin(y / 2)^2, without the cancellation.
  const Value half_sine = sin(z.im * 0.5);
  const Value near_zero = fma(expm1(z.re), cos(z.im), -2 * half_sine * half_sine);
  // The standard asks for +0 at -0 too.
  return {select(abs(z.re) < 1, near_zero + 0, plain.re - 1), plain.im};
}

Complex log(Complex z) { return log_with_excess(z, plus_norm(z.re.like(-1), z)); }

Complex log1p(Complex z) { return log_with_excess({1 + z.re, z.im}, plus_norm(2 * z.re, z)); }

Complex log2(Complex z) { return scaled(log(z), std::numbers::log2e); }
Complex log10(Complex z) { return scaled(log(z), std::numbers::log10e); }

Complex pow(Complex base, Complex exponent) {
  // `exp` magnifies the logarithm's rounding error, so complex64 takes it in doubles.
  const Complex logarithm = log(converted(base, Type::f64));
  const Complex power = exp(multiply(converted(exponent, Type::f64), logarithm));
  const Complex result =
      choose(equal(base, {0, 0}) & (exponent.re > 0), {0, 0}, converted(power, base.re.type()));
  return choose(equal(exponent, {0, 0}), {1, 0}, result);
}

Complex sigmoid(Complex z) {
  const Value is_left = z.re < 0;
  const Complex decay = exp(choose(is_left, z, negative(z)));
  return divide(choose(is_left, decay, {1, 0}), {1 + decay.re, decay.im});
}

}  // namespace tilery::scalar::complex
