#include <numbers>

#include "scalar/special/elementary.h"
#include "scalar/special/functions.h"

// Each function is a tail of a distribution, and has three forms of fixed length: a power series at
// an end where the parameter is small, an expansion about the normal distribution near the mean of
// a narrow one, and a continued fraction everywhere else.
namespace tilery::scalar::special {
namespace {

/// The series holds where the parameter, and the argument in the distribution's units, are less.
constexpr double series_limit = 2;
constexpr int series_terms = 26;

/// The expansion holds within three standard deviations, which is this in units of log density.
constexpr double expansion_limit = 4.5;

struct Expansion {
  double least_parameter;
  int terms;
  /// Of the continued fraction, which converges slowest just outside the expansion's region.
  int depth;
};
constexpr Expansion for_gamma{.least_parameter = 32, .terms = 24, .depth = 64};
constexpr Expansion for_beta{.least_parameter = 80, .terms = 18, .depth = 48};

/// The two sides of a distribution, each computed so that it is accurate when it is small.
struct Tails {
  Value lower;
  Value upper;
};

/// x - a - a log(x / a), given gap = x - a.
Value deviance(Value a, Value x, Value gap) {
  const Value relative = gap / a;
  const Value s = relative / (2 + relative);
  const Value near = a * s * fma(-s * s, evaluate(fits::atanh_wide, s * s), relative);
  return select(abs(s) < 1.0 / 3, near, fma(-a, logarithm(smaller(x / a, 0x1p1000)), gap));
}

/// The lower tail is exp(log_front) / s! * (1 + s * sum over n of t(n) / (s + n)), where
/// t(n) = t(n - 1) * (step - offset / n) and t(0) = 1.
Tails power_series(Value s, Value log_front, Value step, Value offset) {
  Value sum = 0;
  for (int n = series_terms; n > 0; --n) sum = fma(offset, -1.0 / n, step) * (sum + 1 / (s + n));
  const Value exponent = log_front - log_rising(s.like(1), s, 1);
  const Value front = exp(exponent);
  return {fma(front, s * sum, front), 0 - fma(front, s * sum, expm1(exponent))};
}

/// The power series of z / u(z), where u u' = z (1 + skew u - bend u^2): the change of variable
/// that makes a density normal.
template <class Number>
std::vector<Number> normalising_series(Number one, Number skew, Number bend, int terms) {
  using std::fma;
  // Of u / z, its square and its inverse.
  std::vector<Number> ratio{one};
  std::vector<Number> square{one};
  std::vector<Number> inverse{one};
  for (int k = 1; k < terms; ++k) {
    Number sum = skew * ratio[k - 1];
    if (k > 1) sum = fma(-bend, square[k - 2], sum);
    square.push_back(sum * (2.0 / (k + 2)));
    sum = square[k] * 0.5;
    for (int j = 1; 2 * j <= k; ++j) {
      sum = fma(-ratio[j], 2 * j == k ? ratio[j] * 0.5 : ratio[k - j], sum);
    }
    ratio.push_back(sum);
    sum = -sum;
    for (int j = k - 1; j > 0; --j) sum = fma(-ratio[j], inverse[k - j], sum);
    inverse.push_back(sum);
  }
  return inverse;
}

/// For each k, the integral of t^k exp(drop - t^2 / 2) from sqrt(2 drop) to infinity.
Values normal_moments(Value drop, int terms) {
  const Value z = sqrt(2 * drop);
  Values moments{std::sqrt(std::numbers::pi / 2) * scaled_erfc(sqrt(drop)), z.like(1)};
  Value power = z;
  for (int k = 2; k < terms; ++k) {
    moments.push_back(fma(moments[k - 2], k - 1, power));
    power = power * z;
  }
  return moments;
}

/// The tail that lies away from the mean, over x^a e^-x / gamma(a): Legendre's fraction for the
/// upper one, and for the lower 1 / (a - x + x / (a - x + 1 + 2x / (a - x + 2 + ...))).
Value gamma_fraction(Value a, Value x, Value is_upper) {
  const Value start = select(is_upper, x - a + 1, a - x);
  // Scaled so that numerator and denominator stay in range without a division at each level.
  const Value scale = 1 / (start + sqrt(a) + for_gamma.depth / 2);
  const Value step = select(is_upper, 2 * scale, scale);
  const Value weight = select(is_upper, a, x) * scale * scale;
  const Value decay = select(is_upper, scale * scale, 0);
  Value above = 0;
  Value below = 1;
  for (int n = for_gamma.depth; n > 0; --n) {
    const Value next = fma(fma(step, n, start * scale), below, above);
    above = n * fma(decay, -n, weight) * below;
    below = next;
  }
  return scale * below / fma(start * scale, below, above);
}

Tails gamma_tails(Value a, Value x) {
  const Value is_upper = x >= a;
  const Value drop = deviance(a, x, x - a);

  const Value skew = select(is_upper, 1, a.like(-1)) / sqrt(a);
  const auto terms = normalising_series(1.0, 1.0, 0.0, for_gamma.terms);
  const Values moments = normal_moments(drop, for_gamma.terms);
  Value expansion = 0;
  for (int k = for_gamma.terms - 1; k >= 0; --k) {
    expansion = fma(expansion, skew, terms[k] * moments[k]);
  }

  const Value is_normal = (a >= for_gamma.least_parameter) & (drop < expansion_limit);
  const Value outer = exp(-drop - log_reduced_factorial(a)) *
                      select(is_normal, sqrt(a) * expansion, a * gamma_fraction(a, x, is_upper));
  const Tails series = power_series(a, a * logarithm(x), 0, x);
  const Value is_small = (a < series_limit) & (x < series_limit);

  const Value is_full = (a == 0) | (x == infinity);
  const Value is_empty = (x == 0) | (a == infinity);
  const Value is_defined = (a >= 0) & (x >= 0) & !(is_full & is_empty);
  const auto finish = [&](Value usual, Value is_one) {
    const Value at_edge = select(is_one, 1, a.like(0));
    return select(is_defined, select(is_full | is_empty, at_edge, smaller(1, usual)), NAN);
  };
  return {finish(select(is_small, series.lower, select(is_upper, 1 - outer, outer)), is_full),
          finish(select(is_small, series.upper, select(is_upper, outer, 1 - outer)), is_empty)};
}

/// betainc(a, b, x) over x^a y^b / (a beta(a, b)), for y = 1 - x and gap = a - (a + b) x >= 0.
/// This is the even part of the usual fraction, in which nothing cancels once `gap` is known.
Value beta_fraction(Value a, Value b, Value x, Value y, Value gap) {
  const auto spacing = [&](int n) { return 1 / (a + (2 * n - 1)); };
  const auto share = [&](int n) { return (a + n) * spacing(n + 1); };
  Value rest = 0;
  for (int n = for_beta.depth; n > 0; --n) {
    const Value w = (b - n) * x * spacing(n) * n;
    const Value above = w * fma(x, n - 1, (a + b) * x);
    const Value below = fma(share(n), fma(1 + y, n, gap + 1), w + n);
    rest = (n > 1 ? above * share(n - 1) : above) / (below + rest);
  }
  return (a + 1) / (gap + 1 + rest);
}

/// betainc(a, b, x) where `x` lies at an end whose parameter is small, and whether it does.
std::pair<Value, Value> beta_series(Value a, Value b, Value x) {
  const Value is_lower = x < 0.5;
  const Value own = select(is_lower, a, b);
  const Value other = select(is_lower, b, a);
  const Value t = select(is_lower, x, 1 - x);
  const Tails tails = power_series(own, log_rising(other, own, t), t, other * t);
  return {select(is_lower, tails.lower, tails.upper),
          (own < series_limit) & ((a + b) * t < series_limit) & (t < 0.25)};
}

/// The tail below `x`, which is not above the mean, with the arguments of `beta_fraction`.
Value beta_lower_tail(Value a, Value b, Value x, Value y, Value gap) {
  const Value total = a + b;
  const Value drop = deviance(a, total * x, -gap) + deviance(b, total * y, gap);
  const Value log_peak =
      log_reduced_factorial(total) - log_reduced_factorial(a) - log_reduced_factorial(b);

  const Value spread = sqrt(a * (b / total));
  const Values terms =
      normalising_series(a.like(1), (a - b) / total / spread, 1 / total, for_beta.terms);
  const Values moments = normal_moments(drop, for_beta.terms);
  Value expansion = 0;
  for (int k = for_beta.terms - 1; k >= 0; --k) expansion = fma(terms[k], moments[k], expansion);

  const Value is_normal = (smaller(a, b) >= for_beta.least_parameter) & (drop < expansion_limit);
  return exp(log_peak - drop) *
         select(is_normal, spread * expansion, b / total * beta_fraction(a, b, x, y, gap));
}

}  // namespace

Value igamma(Value a, Value x) { return gamma_tails(a, x).lower; }
Value igammac(Value a, Value x) { return gamma_tails(a, x).upper; }

Value betainc(Value a, Value b, Value x) {
  // Such parameters could overflow. They put all the mass at the mean, as smaller ones still do.
  const Value shrink = select(smaller(a, b) > 0x1p960, 0x1p-32, a.like(1));
  a = a * shrink;
  b = b * shrink;
  const Value past_mean = fma(sum_error(a, b), x, fma(a + b, x, -a));
  const Value swaps = past_mean > 0;
  const Value outer =
      beta_lower_tail(select(swaps, b, a), select(swaps, a, b), select(swaps, 1 - x, x),
                      select(swaps, x, 1 - x), abs(past_mean));
  const auto [series, is_small] = beta_series(a, b, x);
  const Value usual = smaller(1, select(is_small, series, select(swaps, 1 - outer, outer)));

  const Value is_full = (a == 0) | (b == infinity);
  const Value is_empty = (b == 0) | (a == infinity);
  const Value is_defined = (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & !(is_full & is_empty);
  const Value inside = select(is_full, 1, select(is_empty, 0, usual));
  return select(is_defined, select(is_whole(x), abs(x), inside), NAN);
}

}  // namespace tilery::scalar::special
