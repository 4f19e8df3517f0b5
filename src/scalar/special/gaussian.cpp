#include <numbers>

#include "scalar/special/elementary.h"
#include "scalar/special/functions.h"

namespace tilery::scalar::special {

Value scaled_erfc(Value x) {
  const Value v = x / (x + 4);
  return fma(v, evaluate(fits::erfcx, v), 1) / fma(x, 2, 1);
}

Value erfc(Value x) {
  // The bound is past underflow, and NaN goes through it.
  const Value size = smaller(28, abs(x));
  const Value square = size * size;
  const Value scaled = scaled_erfc(size);
  const Value tail = fma(scaled, fma(-size, size, square), scaled) * exp(-square);
  return select(x < 0, 2 - tail, tail);
}

Value tail_quantile(Value p) {
  const bool is_f32 = p.type() == Type::f32;
  const Value is_central = p > 0.005;
  const auto [exponent, rest] = split_logarithm(select(is_central, 4 * fma(-p, p, p), p));
  const Value w = -fma(exponent, std::numbers::ln2, rest);
  const Value central = evaluate(is_f32 ? fits::quantile_centre_f32 : fits::quantile_centre, w);
  const Value far =
      evaluate(is_f32 ? fits::quantile_tail_f32 : fits::quantile_tail, 1 / sqrt(sqrt(w)));
  return select(is_central, (0.5 - p) * central, sqrt(w) * far);
}

Value ndtri(Value p) {
  const Value tail = smaller(p, 1 - p);
  const Value size =
      select(tail > 0, tail_quantile(tail), select(tail == 0, infinity, p.like(NAN)));
  return copysign(size, p - 0.5);
}

}  // namespace tilery::scalar::special
