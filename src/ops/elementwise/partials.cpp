#include "ops/elementwise/partials.h"

#include <numbers>
#include <unordered_map>

#include "core/interned.h"
#include "ops/complex.h"
#include "ops/elementwise/elementwise_apply.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/special.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::sqrt2;

/// The operands, as many as there are, and the result.
struct Point {
  const Tensor& x;
  const Tensor& y;
  const Tensor& z;
  const Tensor& r;
};

/// Then the result tells on which side of a branch cut it lies.

Tensor wide(const Tensor& x) { return astype(x, float64); }

/// The derivative of a positive function that has none in closed form, to about 12 digits: by
/// central differences of its logarithm, which is nearly straight within `scale` of `x`.
Tensor by_differences(const std::function<Tensor(const Tensor&)>& function, const Tensor& x,
                      const Tensor& scale, int rank) {
  Shape shape(rank + 1, 1);
  shape[0] = 3;
  const auto along_first = [&](const std::vector<double>& numbers) {
    return reshape(asarray(numbers).to(x.device()), shape);
  };
  const Tensor step = wide(scale) / 128;
  const Tensor offsets = step * along_first({1, 2, 3});
  const Tensor above = function(wide(x) + offsets);
  const Tensor below = function(wide(x) - offsets);
  const Tensor rises = where((above > 0) & (below > 0), log(above / below), 0);
  return function(wide(x)) * sum(rises * along_first({0.75, -0.15, 1.0 / 60}), {0}) / step;
}

/// Of `igamma(x, y)`, from the smaller tail.
Tensor igamma_by_shape(const Point& p, const Tensor& is_upper) {
  const auto tail = [&](const Tensor& a) {
    return where(is_upper, igammac(a, wide(p.y)), igamma(a, wide(p.y)));
  };
  const Tensor slope = by_differences(tail, p.x, minimum(p.x, sqrt(p.x)), p.r.ndim());
  return where(is_upper, -slope, slope);
}

/// n log(x), which is 0 where n is.
Tensor times_log(const Tensor& n, const Tensor& x) {
  return n * log(where((n == 0) & (x == 0), 1, x));
}

Tensor gamma_density(const Point& p) {
  return exp(times_log(wide(p.x) - 1, wide(p.y)) - wide(p.y) - lgamma(wide(p.x)));
}

Tensor betainc_by_shape(const Point& p, bool is_first) {
  const Tensor is_upper = p.r > 0.5;
  const auto tail = [&](const Tensor& own) {
    const Tensor a = is_first ? own : wide(p.x);
    const Tensor b = is_first ? wide(p.y) : own;
    return betainc(where(is_upper, b, a), where(is_upper, a, b),
                   where(is_upper, 1 - wide(p.z), wide(p.z)));
  };
  const Tensor& own = is_first ? p.x : p.y;
  const Tensor slope = by_differences(tail, own, minimum(own, sqrt(own)), p.r.ndim());
  return where(is_upper, -slope, slope);
}

Tensor beta_density(const Point& p) {
  const Tensor a = wide(p.x);
  const Tensor b = wide(p.y);
  return exp(times_log(a - 1, wide(p.z)) + times_log(b - 1, 1 - wide(p.z)) + lgamma(a + b) -
             lgamma(a) - lgamma(b));
}

/// Of a Bessel function of order 1, which is about x / 2 near 0.
Tensor over_x(const Point& p) { return where(p.x == 0, 0.5, p.r / p.x); }

/// The share of `a` in the sum of the exponentials.
Tensor share_of(const Tensor& a, const Tensor& b) {
  return sigmoid(where((a == b) & isinf(a), 0, a - b));
}

/// a / |(x, y)|, and 0 at the origin.
Tensor direction(const Tensor& a, const Tensor& length) {
  return where(length == 0, 0, a / length);
}

/// Where the dividend is a constant, the quotient spares each element a second division.
Tensor inverse_of_divisor(const Point& p) {
  return is_ordinary_constant(p.x) ? p.r * reciprocal(p.x) : reciprocal(p.y);
}

Tensor over_squares(const Tensor& a, const Point& p) {
  const Tensor length = hypot(p.x, p.y);
  return a / length / length;
}

/// `x` or `-x`, whichever has no negative real part. `like` has that part's sign.
Tensor rightwards(const Tensor& x, const Tensor& like) {
  return is_complex(x) ? where(real(like) < 0, -x, x) : abs(x);
}

/// r (1 - r), whose difference would lose its digits as `r` nears 1.
Tensor sigmoid_slope(const Point& p) {
  return p.r * where(real(p.x) > 0, p.r * exp(-rightwards(p.x, p.x)), 1 - p.r);
}

/// Likewise 1 - r^2. Near 0 that is better, since its own derivative does not cancel.
Tensor tanh_slope(const Tensor& x, const Tensor& r) {
  const Tensor far = exp(-2 * rightwards(x, x)) * square(1 + rightwards(r, x));
  return where(abs(real(x)) > 1, far, 1 - square(r));
}

Tensor tan_slope(const Point& p) {
  const auto turned = [](const Tensor& z) { return complex_of(-imag(z), real(z)); };
  return is_complex(p.x) ? tanh_slope(turned(p.x), turned(p.r)) : 1 + square(p.r);
}

using Partial = Tensor (*)(const Point&);
using Table = std::unordered_map<std::string_view, std::vector<Partial>>;

#define TILERY_IS(...) +[](const Point& p) -> Tensor { return __VA_ARGS__; }

Table partials() {
  return {
      {"multiply", {TILERY_IS(p.y), TILERY_IS(p.x)}},
      {"divide", {TILERY_IS(reciprocal(p.y)), TILERY_IS(-p.r * inverse_of_divisor(p))}},
      {"fma", {TILERY_IS(p.y), TILERY_IS(p.x), TILERY_IS(ones({}, {p.r.dtype(), p.r.device()}))}},
      {"pow",
       {TILERY_IS(p.y * pow(p.x, where((p.x == 0) & (p.y == 0), 1, p.y - 1))),
        TILERY_IS(p.r * log(where(p.x == 0, 1, p.x)))}},
      {"square", {TILERY_IS(p.x + p.x)}},
      {"reciprocal", {TILERY_IS(-square(p.r))}},
      {"sqrt", {TILERY_IS(0.5 / p.r)}},
      {"rsqrt", {TILERY_IS(square(p.r) * (p.r * -0.5))}},
      {"hypot", {TILERY_IS(direction(p.x, p.r)), TILERY_IS(direction(p.y, p.r))}},
      {"exp", {TILERY_IS(p.r)}},
      {"exp2", {TILERY_IS(p.r * ln2)}},
      {"expm1", {TILERY_IS(exp(p.x))}},
      {"log", {TILERY_IS(reciprocal(p.x))}},
      {"log2", {TILERY_IS(1 / ln2 / p.x)}},
      {"log10", {TILERY_IS(1 / ln10 / p.x)}},
      {"log1p", {TILERY_IS(reciprocal(1 + p.x))}},
      {"logaddexp", {TILERY_IS(share_of(p.x, p.y)), TILERY_IS(share_of(p.y, p.x))}},
      {"sigmoid", {sigmoid_slope}},
      {"sin", {TILERY_IS(cos(p.x))}},
      {"cos", {TILERY_IS(-sin(p.x))}},
      {"tan", {tan_slope}},
      {"asin", {TILERY_IS(is_complex(p.x) ? reciprocal(cos(p.r)) : rsqrt((1 - p.x) * (1 + p.x)))}},
      {"acos",
       {TILERY_IS(is_complex(p.x) ? -reciprocal(sin(p.r)) : -rsqrt((1 - p.x) * (1 + p.x)))}},
      {"atan", {TILERY_IS(reciprocal(1 + square(p.x)))}},
      {"atan2", {TILERY_IS(over_squares(p.y, p)), TILERY_IS(-over_squares(p.x, p))}},
      {"sinh", {TILERY_IS(cosh(p.x))}},
      {"cosh", {TILERY_IS(sinh(p.x))}},
      {"tanh", {TILERY_IS(tanh_slope(p.x, p.r))}},
      {"asinh", {TILERY_IS(reciprocal(is_complex(p.x) ? cosh(p.r) : hypot(p.x, 1)))}},
      {"acosh",
       {TILERY_IS(is_complex(p.x) ? reciprocal(sinh(p.r)) : rsqrt(p.x - 1) * rsqrt(p.x + 1))}},
      {"atanh", {TILERY_IS(reciprocal((1 - p.x) * (1 + p.x)))}},

      {"erf", {TILERY_IS(exp(-square(p.x)) * (2 * inv_sqrtpi))}},
      {"erfc", {TILERY_IS(exp(-square(p.x)) * (-2 * inv_sqrtpi))}},
      {"ndtri", {TILERY_IS(exp(square(p.r) * 0.5) * (sqrt2 / inv_sqrtpi))}},
      {"lgamma", {TILERY_IS(digamma(p.x))}},
      {"digamma", {TILERY_IS(polygamma(1, p.x))}},
      {"polygamma", {nullptr, TILERY_IS(polygamma(p.x + 1, p.y))}},
      {"zeta",
       {TILERY_IS(by_differences([&](const Tensor& s) { return zeta(s, wide(p.y)); }, p.x,
                                 minimum(p.x - 1, 1), p.r.ndim())),
        TILERY_IS(-p.x * zeta(p.x + 1, p.y))}},
      {"igamma", {TILERY_IS(igamma_by_shape(p, p.r > 0.5)), gamma_density}},
      {"igammac", {TILERY_IS(-igamma_by_shape(p, p.r < 0.5)), TILERY_IS(-gamma_density(p))}},
      {"betainc",
       {TILERY_IS(betainc_by_shape(p, true)), TILERY_IS(betainc_by_shape(p, false)), beta_density}},
      {"bessel_i0", {TILERY_IS(bessel_i1(p.x))}},
      {"bessel_i1", {TILERY_IS(bessel_i0(p.x) - over_x(p))}},
      {"bessel_i0e", {TILERY_IS(bessel_i1e(p.x) - sign(p.x) * p.r)}},
      {"bessel_i1e", {TILERY_IS(bessel_i0e(p.x) - sign(p.x) * p.r - over_x(p))}},
      {"bessel_j0", {TILERY_IS(-bessel_j1(p.x))}},
      {"bessel_j1", {TILERY_IS(bessel_j0(p.x) - over_x(p))}},
      {"bessel_k0", {TILERY_IS(-bessel_k1(p.x))}},
      {"bessel_k1", {TILERY_IS(-bessel_k0(p.x) - p.r / p.x)}},
      {"bessel_k0e", {TILERY_IS(p.r - bessel_k1e(p.x))}},
      {"bessel_k1e", {TILERY_IS(p.r - bessel_k0e(p.x) - p.r / p.x)}},
      {"bessel_y0", {TILERY_IS(-bessel_y1(p.x))}},
      {"bessel_y1", {TILERY_IS(bessel_y0(p.x) - p.r / p.x)}},
  };
}

}  // namespace

std::optional<Tensor> partial_of(std::string_view function, std::size_t operand,
                                 const Forward& call) {
  static constinit Interned<Table> interned;
  const Table& table = interned.get(partials);
  const auto found = table.find(function);
  if (found == table.end() || found->second[operand] == nullptr) return std::nullopt;
  const Tensors& x = call.operands;
  const Tensor& result = call.results[0];
  const Point point{x[0], x[std::min<std::size_t>(1, x.size() - 1)], x.back(), result};
  return astype(found->second[operand](point), result.dtype());
}

}  // namespace tilery::ops
