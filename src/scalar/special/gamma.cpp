#include <numbers>

#include "scalar/special/elementary.h"
#include "scalar/special/functions.h"

namespace tilery::scalar::special {
namespace {

using std::numbers::pi;

/// Asymptotic forms hold from about here; smaller arguments move by the recurrence.
constexpr int far_out = 8;
const double log_root_two_pi = std::log(2 * pi) / 2;

/// lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2, for x >= far_out - 1/2.
Value stirling_rest(Value x) {
  const Value r = 1 / x;
  return r * evaluate(fits::stirling, r * r);
}

/// |gamma(x)| is gamma(2 + z) times `factor`, or over it below 3/2, for some |z| <= 1/2.
struct NearTwo {
  Value log_gamma;
  Value factor;
};

/// For -1/2 <= x < far_out - 1/2.
NearTwo move_near_two(Value x) {
  const Value whole = rint(x);
  const Value z = x - whole;
  Value factor = select(whole == 0, abs(fma(x, x, x)), select(whole == 1, x, 1));
  for (int k = 2; k < far_out - 1; ++k) factor = factor * select(whole > k, z + k, 1);
  return {z * evaluate(fits::lgamma_near, z), factor};
}

/// For x >= -1/2.
Value lgamma_unreflected(Value x) {
  const Value is_near = x < far_out - 0.5;
  const auto [log_gamma, factor] = move_near_two(x);
  const Value log = logarithm(select(is_near, factor, x));
  return select(is_near, log_gamma + select(x < 1.5, -log, log),
                fma(x - 0.5, log - 1, stirling_rest(x) + (log_root_two_pi - 0.5)));
}

/// For x >= 0.
Value digamma_unreflected(Value x) {
  const Value r = 1 / x;
  const Value far = logarithm(x) - r * fma(r, evaluate(fits::digamma_far, r * r), 0.5);
  // digamma(x) = digamma(1 + f) + the sum of 1 / (f + k) below x, kept as one fraction.
  const Value whole = floor(x);
  const Value f = x - whole;
  Value above = select(whole == 0, -1, x.like(0));
  Value below = select(whole == 0, x, 1);
  for (int k = 1; k < far_out - 1; ++k) {
    above = select(whole > k, fma(above, f + k, below), above);
    below = select(whole > k, below * (f + k), below);
  }
  const Value from_root = (f - (fits::digamma_root - 1)) - fits::digamma_root_rest;
  return select(x < far_out, fma(from_root, evaluate(fits::digamma_near, f + 1), above / below),
                far);
}

}  // namespace

Value lgamma(Value x) {
  const Value reflects = x < -0.5;
  const Value direct = lgamma_unreflected(select(reflects, -x, x));
  const Value reflected = logarithm(pi / abs(x * sin_pi(x - rint(x)))) - direct;
  return select(is_infinite(x) | (reflects & is_whole(x)), infinity,
                select(reflects, reflected, direct));
}

Value digamma(Value x) {
  const Value reflects = x < 0;
  const Value direct = digamma_unreflected(select(reflects, 1 - x, x));
  const Value turn = x - rint(x);
  const Value reflected = direct - pi * sin_pi(0.5 - abs(turn)) / sin_pi(turn);
  return select(reflects, select(is_whole(x), NAN, reflected), direct);
}

Value log_reduced_factorial(Value a) {
  const Value log = logarithm(a);
  const auto [log_gamma, factor] = move_near_two(a);
  // Below 1/2, the `a` of a! = a gamma(a) cancels that of the factor.
  const Value rest = select(a <= 0.5, 1 / (1 + a), select(a < 1.5, 1, a * factor));
  return select(a < far_out - 0.5, log_gamma + fma(a, 1 - log, logarithm(rest)),
                fma(log, 0.5, stirling_rest(a) + log_root_two_pi));
}

Value log_rising(Value a, Value s, Value factor) {
  // The recurrence divides by the product of 1 + s / (a + k), which is 1 + excess.
  Value excess = s / a;
  for (int k = 1; k < far_out; ++k) excess = fma(s / (a + k), 1 + excess, excess);

  // Stirling's rest is a polynomial in 1 / x, so its change is a divided difference.
  const Value far = a + far_out;
  const Value from = 1 / far;
  const Value to = 1 / (far + s);
  const std::span<const double> terms = fits::stirling.terms;
  Value rest = terms.back();
  Value slope = 0;
  for (auto k = terms.size() - 1; k-- > 0;) {
    slope = fma(slope, to * to, rest);
    rest = fma(rest, from * from, terms[k]);
  }
  const Value change = -s * from * to * fma(to * (from + to), slope, rest);

  const Value leading = fma(far + s - 0.5, logarithm_1p(s * from), -s);
  return fma(s, logarithm(far * factor), leading + change - logarithm_1p(excess));
}

}  // namespace tilery::scalar::special
