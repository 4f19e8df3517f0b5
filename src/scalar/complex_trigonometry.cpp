#include <numbers>

#include "scalar/complex.h"
#include "scalar/value_ops.h"

namespace tilery::scalar::complex {
namespace {

using std::numbers::ln2;

/// i * conj(z). It turns each odd hyperbolic function into its circular twin, and back.
Complex mirrored(Complex z) { return {z.im, z.re}; }

/// first(x) cos(y) + i second(x) sin(y), where the two are sinh and cosh in some order.
Complex hyperbolic(Value (*first)(Value), Value (*second)(Value), Complex z) {
  // Where they alone may overflow, both are 2 cosh(x / 2) times their value at x / 2.
  const Value is_large = abs(z.re) > by_width(z.re, 88, 709);
  const Value x = select(is_large, z.re * 0.5, z.re);
  const Value rest = select(is_large, 2 * cosh(x), 1);
  // A factor of 0 outweighs an infinite or unknown one, and the sign of a NaN means nothing.
  const auto signed_zero = [](Value a) { return select(is_nan(a), 0, copysign(0, a)); };
  const auto product = [&](Value a, Value b) {
    return select((a == 0) | (b == 0), signed_zero(a) * signed_zero(b), a * b * rest);
  };
  const Value cosine = select(is_infinite(x) & !is_finite(z.im), 1, cos(z.im));
  return {product(first(x), cosine), product(second(x), sin(z.im))};
}

/// Whether 1 vanishes beside |z|.
Value dwarfs_one(Complex z) {
  const double limit = by_width(z.re, 0x1p25, 0x1p54);
  return (abs(z.re) > limit) | (abs(z.im) > limit);
}

/// For asin(z) = u + iv, the real part is the angle of the point (adjacent, z.re).
struct Arc {
  Value adjacent;
  Value v;
};

/// Kahan's formulas, in the first quadrant, where neither difference cancels.
Arc arc(Complex z) {
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Complex below = sqrt({1 - x, -y});
  const Complex above = sqrt({1 + x, y});
  const Value is_large = dwarfs_one(z);
  const Value adjacent = select(is_large, y, below.re * above.re - below.im * above.im);
  const Value v = select(is_large, log(abs(scaled(z, 0.5))) + 2 * ln2,
                         asinh(below.re * above.im - below.im * above.re));
  // On the imaginary axis the angle is known even if z.im is NaN.
  return {select(x == 0, 1, adjacent), copysign(v, z.im)};
}

}  // namespace

Complex sinh(Complex z) { return hyperbolic(scalar::sinh, scalar::cosh, z); }
Complex cosh(Complex z) { return hyperbolic(scalar::cosh, scalar::sinh, z); }

Complex tanh(Complex z) {
  const auto [x, y] = z;
  // Kahan's formula: (b c s + i t) / (1 + b s^2), with s = sinh x, c = cosh x, t = tan y.
  const Value t = tan(y);
  const Value b = fma(t, t, 1);
  const Value s = sinh(x);
  const Value divisor = fma(b * s, s, 1);
  const Complex near{b * sqrt(fma(s, s, 1)) * s / divisor, t / divisor};
  const Value decay = exp(-abs(x));
  const Complex far{copysign(1, x), 4 * t / b * decay * decay};
  const Complex result = choose((abs(x) > by_width(x, 10, 20)) & is_finite(y), far, near);
  return choose(is_infinite(x), {far.re, copysign(0, y)},
                {select(x == 0, x, result.re), select(y == 0, y, result.im)});
}

Complex sin(Complex z) { return mirrored(sinh(mirrored(z))); }
Complex cos(Complex z) { return cosh({-z.im, z.re}); }
Complex tan(Complex z) { return mirrored(tanh(mirrored(z))); }

Complex asin(Complex z) {
  const auto [adjacent, v] = arc(z);
  return {atan2(z.re, adjacent), v};
}

Complex acos(Complex z) {
  const auto [adjacent, v] = arc(z);
  return {atan2(adjacent, z.re), -v};
}

Complex asinh(Complex z) { return mirrored(asin(mirrored(z))); }

Complex acosh(Complex z) {
  const Complex angle = acos(z);
  return {abs(angle.im), copysign(angle.re, z.im)};
}

Complex atanh(Complex z) {
  const Value x = abs(z.re);
  const Value y = abs(z.im);
  const Value gap = 1 - x;
  // Right beside the pole, y * y would underflow.
  const Value re = select((x == 1) & (y < 0x1p-30), (ln2 - log(y)) * 0.5,
                          log1p(4 * x / fma(gap, gap, y * y)) * 0.25);
  const Complex near{re, atan2(2 * y, fma(-y, y, gap * (1 + x))) * 0.5};
  // Far out, atanh(z) = 1 / z + i pi / 2.
  const Value half_length = abs(scaled(z, 0.5));
  const Complex far{select(is_infinite(half_length), 0, x * 0.25 / half_length / half_length),
                    select(is_nan(half_length) | is_nan(y), half_length + y, std::numbers::pi / 2)};
  const Complex result = choose(dwarfs_one(z), far, near);
  return {copysign(select(x == 0, 0, result.re), z.re), copysign(result.im, z.im)};
}

Complex atan(Complex z) { return mirrored(atanh(mirrored(z))); }

}  // namespace tilery::scalar::complex
