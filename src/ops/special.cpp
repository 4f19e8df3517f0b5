#include "tilery/special.h"

#include "ops/build.h"
#include "ops/elementwise_apply.h"
#include "scalar/special/table.h"

namespace tilery {
namespace {

Tensor special_function(std::string_view name, const auto&... operands) {
  const auto args = ops::promote(name, scalar::Op::erf, {&operands...});
  return ops::make_elementwise(name, scalar::special::function(name, args[0].dtype()),
                               std::span(args).first(sizeof...(operands)));
}

Tensor special_of(std::string_view name, const Operand& x) { return special_function(name, x); }

}  // namespace

Tensor erfc(const Tensor& x) { return special_of("erfc", x); }
Tensor ndtri(const Tensor& x) { return special_of("ndtri", x); }
Tensor lgamma(const Tensor& x) { return special_of("lgamma", x); }
Tensor digamma(const Tensor& x) { return special_of("digamma", x); }
Tensor bessel_i0(const Tensor& x) { return special_of("bessel_i0", x); }
Tensor bessel_i1(const Tensor& x) { return special_of("bessel_i1", x); }
Tensor bessel_j0(const Tensor& x) { return special_of("bessel_j0", x); }
Tensor bessel_j1(const Tensor& x) { return special_of("bessel_j1", x); }
Tensor bessel_k0(const Tensor& x) { return special_of("bessel_k0", x); }
Tensor bessel_k1(const Tensor& x) { return special_of("bessel_k1", x); }
Tensor bessel_y0(const Tensor& x) { return special_of("bessel_y0", x); }
Tensor bessel_y1(const Tensor& x) { return special_of("bessel_y1", x); }
Tensor bessel_i0e(const Tensor& x) { return special_of("bessel_i0e", x); }
Tensor bessel_i1e(const Tensor& x) { return special_of("bessel_i1e", x); }
Tensor bessel_k0e(const Tensor& x) { return special_of("bessel_k0e", x); }
Tensor bessel_k1e(const Tensor& x) { return special_of("bessel_k1e", x); }

Tensor polygamma(const Operand& n, const Operand& x) { return special_function("polygamma", n, x); }
Tensor zeta(const Operand& x, const Operand& q) { return special_function("zeta", x, q); }
Tensor igamma(const Operand& a, const Operand& x) { return special_function("igamma", a, x); }
Tensor igammac(const Operand& a, const Operand& x) { return special_function("igammac", a, x); }

Tensor betainc(const Operand& a, const Operand& b, const Operand& x) {
  return special_function("betainc", a, b, x);
}

}  // namespace tilery
