#include "functions.h"
#include "tilery/special.h"

namespace tilery::cli {

FunctionTable special_functions() {
  using A = const Arguments&;
  const auto of_one = [](Tensor (*function)(const Tensor&)) {
    return Function{"x", [=](A a) { return function(a.tensor("x")); }};
  };
  const auto of_two = [](Tensor (*function)(const Operand&, const Operand&),
                         std::string_view signature) {
    return Function{signature, [=](A a) {
                      const auto x = a.operands({signature.substr(0, 1), signature.substr(2)});
                      return function(x[0], x[1]);
                    }};
  };
  const auto of_three = [](A a) {
    const auto x = a.operands({"a", "b", "x"});
    return betainc(x[0], x[1], x[2]);
  };
  return {
      {"erfc", of_one(erfc)},
      {"ndtri", of_one(ndtri)},
      {"lgamma", of_one(lgamma)},
      {"digamma", of_one(digamma)},
      {"polygamma", of_two(polygamma, "n x")},
      {"zeta", of_two(zeta, "x q")},
      {"igamma", of_two(igamma, "a x")},
      {"igammac", of_two(igammac, "a x")},
      {"betainc", {"a b x", of_three}},
      {"bessel_i0", of_one(bessel_i0)},
      {"bessel_i1", of_one(bessel_i1)},
      {"bessel_i0e", of_one(bessel_i0e)},
      {"bessel_i1e", of_one(bessel_i1e)},
      {"bessel_j0", of_one(bessel_j0)},
      {"bessel_j1", of_one(bessel_j1)},
      {"bessel_k0", of_one(bessel_k0)},
      {"bessel_k1", of_one(bessel_k1)},
      {"bessel_k0e", of_one(bessel_k0e)},
      {"bessel_k1e", of_one(bessel_k1e)},
      {"bessel_y0", of_one(bessel_y0)},
      {"bessel_y1", of_one(bessel_y1)},
  };
}

}  // namespace tilery::cli
