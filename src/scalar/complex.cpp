#include "scalar/complex.h"

#include "scalar/value_ops.h"

namespace tilery::scalar::complex {

Complex choose(Value condition, Complex a, Complex b) {
  return {select(condition, a.re, b.re), select(condition, a.im, b.im)};
}

Value safe_scale(Complex z) {
  const Value size = larger(abs(z.re), abs(z.im));
  const Value is_tiny = size < by_width(size, 0x1p-100, 0x1p-960);
  const Value is_huge = size > by_width(size, 0x1p126, 0x1p1022);
  return select(is_tiny, by_width(size, 0x1p50, 0x1p116), select(is_huge, 0.25, size.like(1)));
}

Complex scaled(Complex z, Value factor) { return {z.re * factor, z.im * factor}; }

Complex add(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex subtract(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }

Complex multiply(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Complex divide(Complex a, Complex b) {
  const Value a_scale = safe_scale(a);
  const Value b_scale = safe_scale(b);
  // Smith's method. Multiplying both by -i, where needed, makes the divisor's real part the larger.
  const Value is_steep = abs(b.re) < abs(b.im);
  a = scaled(choose(is_steep, {a.im, -a.re}, a), a_scale);
  b = scaled(choose(is_steep, {b.im, -b.re}, b), b_scale);
  const Value slope = select(b.re == 0, b.im, b.im / b.re);
  const Value divisor = fma(b.im, slope, b.re);
  return scaled({fma(a.im, slope, a.re) / divisor, fma(-a.re, slope, a.im) / divisor},
                b_scale / a_scale);
}

Complex negative(Complex z) { return {-z.re, -z.im}; }
Complex reciprocal(Complex z) { return divide({z.re.like(1), z.re.like(0)}, z); }
Value equal(Complex a, Complex b) { return (a.re == b.re) & (a.im == b.im); }
Value abs(Complex z) { return hypot(z.re, z.im); }

Complex sign(Complex z) {
  const auto direction = [](Value x) { return select(is_infinite(x), copysign(1, x), x * 0); };
  z = choose(is_infinite(z.re) | is_infinite(z.im), {direction(z.re), direction(z.im)},
             scaled(z, safe_scale(z)));
  const Value length = abs(z);
  return choose(length == 0, {0, 0}, {z.re / length, z.im / length});
}

Complex sqrt(Complex z) {
  const Value scale = safe_scale(z);
  const Complex safe = scaled(z, scale);
  // The root's larger part has no cancellation, and the other follows from im = 2 * major * minor.
  const Value root = sqrt((abs(safe.re) + abs(safe)) * 0.5) / sqrt(scale);
  const Value major = select(is_infinite(z.im), infinity, root);
  const Value minor = select(is_infinite(z.im) | (root == 0), major, abs(z.im) / (2 * root));
  return choose(z.re < 0, {minor, copysign(major, z.im)}, {major, copysign(minor, z.im)});
}

}  // namespace tilery::scalar::complex
