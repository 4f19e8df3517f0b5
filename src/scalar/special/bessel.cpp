#include <numbers>
#include <utility>

#include "scalar/special/elementary.h"
#include "scalar/special/functions.h"

namespace tilery::scalar::special {
namespace {

// Where the fits for large arguments take over.
constexpr double i_seam = 10;
constexpr double k_seam = 1;
constexpr double wave_seam = 4;

// The terms of the series of I that reach its own seam, and that of K.
constexpr int terms_for_i = 23;
constexpr int terms_for_k = 10;

Value with_parity(int order, Value of_size, Value x) {
  return order == 0 ? of_size : of_size * copysign(1, x);
}

Value i_series(int order, Value x, int count) {
  std::vector<double> terms;
  double divisor = order == 0 ? 1 : 2;
  for (int k = 1; k <= count; ++k) {
    terms.push_back(1 / divisor);
    divisor *= 4 * k * (k + order);
  }
  const Value sum = polynomial(x * x, terms);
  return order == 0 ? sum : x * sum;
}

Value scaled_i_far(int order, Value x) {
  return evaluate(order == 0 ? fits::i0_far : fits::i1_far, 1 / x) / sqrt(x);
}

Value k_near(int order, Value x) {
  const Value singular = logarithm(x) * i_series(order, x, terms_for_k);
  const Value sum = order == 0 ? evaluate(fits::k0_near, x * x) - singular
                               : evaluate(fits::k1_near, x * x) / x + singular;
  return select(x == 0, infinity, sum);
}

Value scaled_k_far(int order, Value x) {
  return evaluate(order == 0 ? fits::k0_far : fits::k1_far, 1 / (x + 2)) / sqrt(x);
}

Value j_near(int order, Value x) {
  const Value sum = fma(x * x, evaluate(order == 0 ? fits::j0_near : fits::j1_near, x * x), 1);
  return order == 0 ? sum : x * 0.5 * sum;
}

/// Hankel's form of J, or of Y, which lags it by a quarter turn, as each order does the one before.
Value hankel_wave(int order, int quarter_turns, Value x) {
  const Value r = 1 / x;
  const Value p = evaluate(order == 0 ? fits::p0_far : fits::p1_far, r * r);
  const Value q = r * evaluate(order == 0 ? fits::q0_far : fits::q1_far, r * r);
  // One call gives both sin(x) = 2t / (1 + t^2) and cos(x) = (1 - t^2) / (1 + t^2).
  const Value t = tan(x * 0.5);
  Value cosine = fma(-t, t, 1) + 2 * t;
  Value sine = 2 * t - fma(-t, t, 1);
  for (int turn = 0; turn < quarter_turns; ++turn) sine = -std::exchange(cosine, sine);
  return select(x == infinity, 0, fma(p, cosine, -q * sine) / (fma(t, t, 1) * sqrt(x)));
}

}  // namespace

Value bessel_i(int order, Value x) {
  // The bound is past overflow. In two halves, the exponential overflows only with the result.
  const Value size = smaller(720, abs(x));
  const Value half = exp(size * 0.5);
  const Value far = half * scaled_i_far(order, size) * half;
  return with_parity(order, select(size < i_seam, i_series(order, size, terms_for_i), far), x);
}

Value scaled_bessel_i(int order, Value x) {
  const Value size = abs(x);
  const Value near = i_series(order, size, terms_for_i) * exp(-smaller(size, i_seam));
  return with_parity(order, select(size < i_seam, near, scaled_i_far(order, size)), x);
}

Value bessel_k(int order, Value x) {
  return select(x < k_seam, k_near(order, x), scaled_k_far(order, x) * exp(-x));
}

Value scaled_bessel_k(int order, Value x) {
  return select(x < k_seam, k_near(order, x) * exp(x), scaled_k_far(order, x));
}

Value bessel_j(int order, Value x) {
  const Value size = abs(x);
  return with_parity(
      order, select(size < wave_seam, j_near(order, size), hankel_wave(order, order, size)), x);
}

Value bessel_y(int order, Value x) {
  const Value regular =
      order == 0 ? evaluate(fits::y0_near, x * x) : evaluate(fits::y1_near, x * x) / x;
  const Value near = fma(2 * std::numbers::inv_pi * logarithm(x), j_near(order, x), regular);
  return select(x == 0, -infinity, select(x < wave_seam, near, hankel_wave(order, order + 1, x)));
}

}  // namespace tilery::scalar::special
