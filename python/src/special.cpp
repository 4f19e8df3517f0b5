#include "tilery/special.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

void define_special(nb::module_& module, const char* name,
                    Tensor (*call)(const Operand&, const Operand&), const char* first,
                    const char* second, const char* doc) {
  module.def(
      name,
      [=](OperandArgument a, OperandArgument b) {
        return call(to_operand(a, b), to_operand(b, a));
      },
      nb::arg(first), nb::arg(second), doc);
}

Tensor incomplete_beta(OperandArgument a, OperandArgument b, OperandArgument x) {
  // A NumPy scalar goes to the device of a tensor beside it.
  const nb::handle partner = as_tensor_object(a) ? a : as_tensor_object(b) ? b : x;
  return betainc(to_operand(a, partner), to_operand(b, partner), to_operand(x, partner));
}

}  // namespace

void bind_special(nb::module_& module) {
  const auto of_one = [&](const char* name, Tensor (*call)(const Tensor&), const char* doc) {
    module.def(name, call, "x"_a, doc);
  };
  of_one("erfc", erfc, "`1 - erf(x)`, accurate where that is small.");
  of_one("ndtri", ndtri, "The quantile of the standard normal distribution.");
  of_one("lgamma", lgamma, "The logarithm of the gamma function's magnitude.");
  of_one("digamma", digamma, "The derivative of `lgamma`.");
  of_one("bessel_i0", bessel_i0, "The modified Bessel function of the first kind, of order 0.");
  of_one("bessel_i1", bessel_i1, "The modified Bessel function of the first kind, of order 1.");
  of_one("bessel_i0e", bessel_i0e, "`exp(-abs(x)) * bessel_i0(x)`, which never overflows.");
  of_one("bessel_i1e", bessel_i1e, "`exp(-abs(x)) * bessel_i1(x)`, which never overflows.");
  of_one("bessel_j0", bessel_j0, "The Bessel function of the first kind, of order 0.");
  of_one("bessel_j1", bessel_j1, "The Bessel function of the first kind, of order 1.");
  of_one("bessel_k0", bessel_k0, "The modified Bessel function of the second kind, of order 0.");
  of_one("bessel_k1", bessel_k1, "The modified Bessel function of the second kind, of order 1.");
  of_one("bessel_k0e", bessel_k0e, "`exp(x) * bessel_k0(x)`, which never underflows.");
  of_one("bessel_k1e", bessel_k1e, "`exp(x) * bessel_k1(x)`, which never underflows.");
  of_one("bessel_y0", bessel_y0, "The Bessel function of the second kind, of order 0.");
  of_one("bessel_y1", bessel_y1, "The Bessel function of the second kind, of order 1.");
  define_special(module, "polygamma", polygamma, "n", "x", "The `n`th derivative of `digamma`.");
  define_special(module, "zeta", zeta, "x", "q",
                 "Hurwitz's function: the sum of `(q + k)**-x` over k >= 0. A `q` of 1 gives "
                 "Riemann's.");
  define_special(module, "igamma", igamma, "a", "x",
                 "The regularised lower incomplete gamma function; SciPy's `gammainc`.");
  define_special(module, "igammac", igammac, "a", "x",
                 "`1 - igamma(a, x)`, accurate where that is small; SciPy's `gammaincc`.");
  module.def("betainc", incomplete_beta, "a"_a, "b"_a, "x"_a,
             "The regularised incomplete beta function.");
}

}  // namespace tilery::python
