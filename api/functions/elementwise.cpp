#include "tilery/elementwise.h"

#include "api/table.h"
#include "tilery/special.h"

namespace tilery::api {
namespace {

void add_unary(Family& f) {
  f.gives = Gives::ordered_values;
  f.add("abs(x)", "The magnitude; real for complex numbers.", abs);
  f.add("acos(x)", "The inverse cosine.", acos);
  f.add("acosh(x)", "The inverse hyperbolic cosine.", acosh);
  f.add("asin(x)", "The inverse sine.", asin);
  f.add("asinh(x)", "The inverse hyperbolic sine.", asinh);
  f.add("atan(x)", "The inverse tangent.", atan);
  f.add("atanh(x)", "The inverse hyperbolic tangent.", atanh);
  f.add("bitwise_invert(x)", "`~x`.", bitwise_invert);
  f.add("ceil(x)", "Rounds up.", ceil);
  f.add("conj(x)", "The complex conjugate.", conj);
  f.add("cos(x)", "The cosine, of radians.", cos);
  f.add("cosh(x)", "The hyperbolic cosine.", cosh);
  f.add("erf(x)", "The error function.", erf);
  f.add("exp(x)", "e to the power of `x`.", exp);
  f.add("exp2(x)", "2 to the power of `x`.", exp2);
  f.add("expm1(x)", "`exp(x) - 1`, accurate near 0.", expm1);
  f.add("floor(x)", "Rounds down.", floor);
  f.add("imag(x)", "The imaginary part.", imag).gives = Gives::imaginary_part;
  f.add("isfinite(x)", "True where `x` is neither infinite nor NaN.", isfinite);
  f.add("isinf(x)", "True where `x` is infinite.", isinf);
  f.add("isnan(x)", "True where `x` is NaN.", isnan);
  f.add("log(x)", "The natural logarithm.", log);
  f.add("log1p(x)", "`log(1 + x)`, accurate near 0.", log1p);
  f.add("log2(x)", "The logarithm to base 2.", log2);
  f.add("log10(x)", "The logarithm to base 10.", log10);
  f.add("logical_not(x)", "True where `x` is 0.", logical_not);
  f.add("negative(x)", "`-x`.", negative);
  f.add("positive(x)", "`+x`.", positive);
  f.add("real(x)", "The real part.", real).gives = Gives::real_part;
  f.add("reciprocal(x)", "`1 / x`.", reciprocal);
  f.add("round(x)", "Rounds to the nearest integer, and ties to the even one.", round);
  f.add("rsqrt(x)", "`1 / sqrt(x)`.", rsqrt);
  f.add("sigmoid(x)", "`1 / (1 + exp(-x))`.", sigmoid);
  f.add("sign(x)", "`x / abs(x)`, and 0 for 0.", sign);
  f.add("signbit(x)", "True where the sign bit is set, as it is for -0.", signbit);
  f.add("sin(x)", "The sine, of radians.", sin);
  f.add("sinh(x)", "The hyperbolic sine.", sinh);
  f.add("sqrt(x)", "The square root.", sqrt);
  f.add("square(x)", "`x * x`.", square);
  f.add("tan(x)", "The tangent, of radians.", tan);
  f.add("tanh(x)", "The hyperbolic tangent.", tanh);
  f.add("trunc(x)", "Rounds toward 0.", trunc);
}

void add_binary(Family& f) {
  f.gives = Gives::ordered_values;
  f.add("add(x1, x2)", "`x1 + x2`. Integers wrap.", add);
  f.add("atan2(x1, x2)", "The angle of the point (x2, x1), in [-pi, pi].", atan2);
  f.add("bitwise_and(x1, x2)", "`x1 & x2`.", bitwise_and);
  f.add("bitwise_left_shift(x1, x2)", "`x1 << x2`.", bitwise_left_shift);
  f.add("bitwise_or(x1, x2)", "`x1 | x2`.", bitwise_or);
  f.add("bitwise_right_shift(x1, x2)", "`x1 >> x2`, keeping the sign.", bitwise_right_shift);
  f.add("bitwise_xor(x1, x2)", "`x1 ^ x2`.", bitwise_xor);
  f.add("copysign(x1, x2)", "The magnitude of `x1` with the sign of `x2`.", copysign);
  f.add("divide(x1, x2)", "`x1 / x2`. Integers give float64.", divide);
  f.add("equal(x1, x2)", "`x1 == x2`.", equal);
  f.add("floor_divide(x1, x2)", "`x1 // x2`. An integer divided by 0 gives 0.", floor_divide);
  f.add("greater(x1, x2)", "`x1 > x2`.", greater);
  f.add("greater_equal(x1, x2)", "`x1 >= x2`.", greater_equal);
  f.add("hypot(x1, x2)", "`sqrt(x1**2 + x2**2)`, with no overflow on the way.", hypot);
  f.add("less(x1, x2)", "`x1 < x2`.", less);
  f.add("less_equal(x1, x2)", "`x1 <= x2`.", less_equal);
  f.add("logaddexp(x1, x2)", "`log(exp(x1) + exp(x2))`, with no overflow on the way.", logaddexp);
  f.add("logical_and(x1, x2)", "True where neither is 0.", logical_and);
  f.add("logical_or(x1, x2)", "True where either is not 0.", logical_or);
  f.add("logical_xor(x1, x2)", "True where exactly one is not 0.", logical_xor);
  f.add("maximum(x1, x2)", "The larger of the two; NaN wins.", maximum);
  f.add("minimum(x1, x2)", "The smaller of the two; NaN wins.", minimum);
  f.add("multiply(x1, x2)", "`x1 * x2`. Integers wrap.", multiply);
  f.add("nextafter(x1, x2)", "The neighbour of `x1` toward `x2`.", nextafter);
  f.add("not_equal(x1, x2)", "`x1 != x2`.", not_equal);
  f.add("pow(x1, x2)", "`x1 ** x2`.", pow);
  f.add("remainder(x1, x2)", "`x1 % x2`, with the sign of `x2`.", remainder);
  f.add("subtract(x1, x2)", "`x1 - x2`. Integers wrap.", subtract);
}

void add_ternary(Family& f) {
  f.gives = Gives::ordered_values;
  f.add("where(condition, x1, x2)", "`x1` where `condition` holds, and `x2` elsewhere.", where)
      .gives = Gives::array;
  f.add("clip(x, min=None, max=None)", "`x` held within the bounds, in its own dtype.", clip);
  f.add("fma(x1, x2, x3)", "`x1 * x2 + x3`, rounded once.", fma);
}

void add_special(Family& f) {
  f.gives = Gives::ordered_values;
  f.add("erfc(x)", "`1 - erf(x)`, accurate where that is small.", erfc);
  f.add("ndtri(x)", "The quantile of the standard normal distribution.", ndtri);
  f.add("lgamma(x)", "The logarithm of the gamma function's magnitude.", lgamma);
  f.add("digamma(x)", "The derivative of `lgamma`.", digamma);
  f.add("bessel_i0(x)", "The modified Bessel function of the first kind, of order 0.", bessel_i0);
  f.add("bessel_i1(x)", "The modified Bessel function of the first kind, of order 1.", bessel_i1);
  f.add("bessel_i0e(x)", "`exp(-abs(x)) * bessel_i0(x)`, which never overflows.", bessel_i0e);
  f.add("bessel_i1e(x)", "`exp(-abs(x)) * bessel_i1(x)`, which never overflows.", bessel_i1e);
  f.add("bessel_j0(x)", "The Bessel function of the first kind, of order 0.", bessel_j0);
  f.add("bessel_j1(x)", "The Bessel function of the first kind, of order 1.", bessel_j1);
  f.add("bessel_k0(x)", "The modified Bessel function of the second kind, of order 0.", bessel_k0);
  f.add("bessel_k1(x)", "The modified Bessel function of the second kind, of order 1.", bessel_k1);
  f.add("bessel_k0e(x)", "`exp(x) * bessel_k0(x)`, which never underflows.", bessel_k0e);
  f.add("bessel_k1e(x)", "`exp(x) * bessel_k1(x)`, which never underflows.", bessel_k1e);
  f.add("bessel_y0(x)", "The Bessel function of the second kind, of order 0.", bessel_y0);
  f.add("bessel_y1(x)", "The Bessel function of the second kind, of order 1.", bessel_y1);
  f.add("polygamma(n, x)", "The `n`th derivative of `digamma`.", polygamma);
  f.add("zeta(x, q)",
        "Hurwitz's function: the sum of `(q + k)**-x` over k >= 0. A `q` of 1 gives Riemann's.",
        zeta);
  f.add("igamma(a, x)", "The regularised lower incomplete gamma function; SciPy's `gammainc`.",
        igamma);
  f.add("igammac(a, x)", "`1 - igamma(a, x)`, accurate where that is small; SciPy's `gammaincc`.",
        igammac);
  f.add("betainc(a, b, x)", "The regularised incomplete beta function.", betainc);
}

}  // namespace

void add_elementwise(Table& table) {
  const auto family = [&](std::string_view title, std::string_view headers) -> Family& {
    return table.emplace_back(Family{.title = title, .headers = headers, .is_elementwise = true});
  };
  add_unary(family("One operand", "elementwise.h"));
  add_binary(family("Two operands", "elementwise.h operators.h"));
  add_ternary(family("Three operands", "elementwise.h"));
  add_special(family("[Special functions](special.md)", "special.h"));
}

}  // namespace tilery::api
