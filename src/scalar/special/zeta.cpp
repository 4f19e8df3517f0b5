#include <numbers>

#include "scalar/special/elementary.h"
#include "scalar/special/functions.h"

namespace tilery::scalar::special {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// Terms that are added one by one, before the Euler-Maclaurin formula gives the rest.
constexpr int direct_terms = 8;

/// 2^scale / x^s, for a positive, finite `x`. Its error grows with `s`, but not with `x`.
Value inverse_power(Value x, Value s, Value scale) {
  const auto [exponent, rest] = split_logarithm(x);
  const Value small = fma(s * -log2e, rest, scale);
  const Value total = fma(-s, exponent, small);
  const Value lost = fma(-s, exponent, -total) + small;
  return exp2(total) * fma(select(abs(total) < 2000, lost, 0), ln2, 1);
}

/// 2^scale zeta(s, q), for a positive, finite `q`.
Value hurwitz_sum(Value s, Value q, Value scale) {
  const Value far = q + direct_terms;
  const Value r = 1 / far;
  Value series = fits::bernoulli.back();
  for (auto k = fits::bernoulli.size() - 1; k > 0; --k) {
    series = fma(series, (s + (2 * k - 1)) * (s + 2 * k) * (r * r), fits::bernoulli[k - 1]);
  }
  // One power short, so that it underflows no sooner than the result.
  const Value power = inverse_power(far, s - 1, scale);
  Value sum = select(power == 0, 0, power * fma(r, fma(s * r, series, 0.5), 1 / (s - 1)));
  for (int k = direct_terms - 1; k >= 0; --k) sum = sum + inverse_power(q + k, s, scale);
  return sum;
}

/// 2^scale zeta(s, q).
Value scaled_zeta(Value s, Value q, Value scale) {
  // Any larger power gives only 0, 1 and infinity, and this one keeps products finite.
  const Value power = smaller(0x1p64, s);
  const Value is_negative = q < 0;
  const Value right = hurwitz_sum(power, select(is_negative, q - floor(q), q), scale);
  // The terms below zero are those from ceil(q) - q on, without those from 1 - q on.
  const Value left = hurwitz_sum(power, ceil(q) - q, scale) - hurwitz_sum(power, 1 - q, scale);
  const Value both = right + select(is_whole(s * 0.5), left, -left);
  const Value sum = select(is_negative, select(is_whole(s), both, NAN), right);
  const Value at_whole = select(q == infinity, 0, select(q > 0, sum, infinity));
  const Value beyond_one = select(is_whole(q), at_whole, select(is_nan(q), q, sum));
  return select(s > 1, beyond_one, select(s == 1, infinity, s.like(NAN)));
}

}  // namespace

Value zeta(Value s, Value q) { return scaled_zeta(s, q, 0); }

Value polygamma(Value n, Value x) {
  // The factorial goes into each term's exponent, where it cannot overflow by itself.
  const Value size = scaled_zeta(n + 1, x, lgamma(n + 1) * log2e);
  const Value derivative = select(n == 0, digamma(x), select(is_whole(n * 0.5), -size, size));
  return select((n >= 0) & (n < infinity) & is_whole(n), derivative, NAN);
}

}  // namespace tilery::scalar::special
