// The functions that are linear, or not smooth. partials.cpp has the others.
#include "ops/elementwise/derivatives.h"

#include <array>

#include "ops/build.h"
#include "ops/complex.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/elementwise/partials.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

Operand or_zero(const Tangent& x) { return x ? Operand(*x) : Operand(0); }

/// Equal operands share the derivative.
Tensor tangent_of_choice(const Forward& call, const Tensor& first_wins, const Tensor& second_wins) {
  Tangent both;
  for (const Tensor& x : present(call.tangents)) accumulate(both, x);
  return where(first_wins, or_zero(call.tangents[0]),
               where(second_wins, or_zero(call.tangents[1]), multiply(or_zero(both), 0.5)));
}

/// Of the magnitude, and of the direction, of complex numbers. Both are 0 at 0.
Tensor outwards(const Tensor& z, const Tensor& tangent) {
  return real(chain(conjugate(sign(z)), tangent));
}

Tensor sideways(const Tensor& z, const Tensor& direction, const Tensor& tangent) {
  const Tensor turn = imag(chain(conj(direction), tangent));
  return chain(where(z == 0, 0, direction * std::complex(0.0, 1.0) / abs(z)), turn);
}

Tensor where_finite(const Tensor& x, const Tensor& tangent) {
  if (!is_complex(x)) return where(isfinite(x), tangent, 0);
  return complex_of(where_finite(real(x), real(tangent)), where_finite(imag(x), imag(tangent)));
}

/// Of `chain(partial, factor)`. Where the factor is 0, the partial may be NaN.
Tangent tangent_of_chain(const Forward& call) {
  const Tensor& factor = call.operands[1];
  Tangent total;
  if (const Tangent& t = call.tangents[0]) {
    total = chain(factor, where(factor == 0, 0, *t));
    // This is 0, but a factor that only passes through 0 gives it a derivative.
    if (is_differentiated(factor)) accumulate(total, chain(*t, where(factor == 0, factor, 0)));
  }
  if (const Tangent& t = call.tangents[1]) accumulate(total, chain(call.operands[0], *t));
  return total;
}

}  // namespace

Tangent elementwise_tangent(const scalar::Function& function, const Forward& call) {
  const std::string_view name = function.name;
  const Tensors& x = call.operands;
  const Tangents& t = call.tangents;
  const Tensor& result = call.results[0];
  const auto linear_in = [&](std::size_t begin, std::size_t end) {
    Tensors operands = x;
    for (std::size_t i = begin; i < end; ++i) operands[i] = call.tangent(i);
    return make_elementwise(name, function, operands);
  };
  if (is_among(name, {"floor", "ceil", "trunc", "round", "floor_divide"})) return std::nullopt;
  if (is_among(name, {"add", "subtract"}) && !(t[0] && t[1])) {
    return t[0] || name == "add" ? present(t)[0] : -present(t)[0];
  }
  if (is_cast(name) || is_among(name, {"add", "subtract", "negative", "positive", "real", "imag",
                                       "conj", "complex"})) {
    return linear_in(0, x.size());
  }
  if (name == "where") return where(x[0], or_zero(t[1]), or_zero(t[2]));
  if (name == "ldexp") return linear_in(0, 1);
  if (name == "scale") return linear_in(1, 2);
  if (name == "mean") return call.tangent(3) / x[0];
  if (name == "nextafter") return t[0];
  if (name == "nan_to_num") return where_finite(x[3], call.tangent(3));
  if (name == "maximum") return tangent_of_choice(call, x[0] > x[1], x[0] < x[1]);
  if (name == "minimum") return tangent_of_choice(call, x[0]<x[1], x[0]> x[1]);
  if (name == "abs") return outwards(x[0], call.tangent(0));
  if (name == "copysign") return chain(sign(x[0]) * sign(result), call.tangent(0));
  if (name == "remainder")
    return call.tangent(0) - chain(floor_divide(x[0], x[1]), call.tangent(1));
  if (name == "multiply" && graph::Handle::node(x[0]) == graph::Handle::node(x[1]) && t[0] &&
      t[1] && graph::Handle::node(call.tangent(0)) == graph::Handle::node(call.tangent(1))) {
    return chain(x[0] + x[0], call.tangent(0));
  }
  if (name == "chain") return tangent_of_chain(call);
  if (name == "sign") {
    return is_complex(result) ? sideways(x[0], result, call.tangent(0)) : Tangent();
  }
  Tangent total;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Tangent& own = t[i];
    if (!own) continue;
    const std::optional<Tensor> partial = partial_of(name, i, call);
    if (!partial) refuse_derivative(name == "polygamma" ? "the order of polygamma" : name);
    accumulate(total, chain(*partial, *own));
  }
  return total;
}

Tangents elementwise_cotangents(const scalar::Function& function, const Backward& call,
                                const Tensor& cotangent) {
  const std::string_view name = function.name;
  const Tensors& x = call.operands;
  const std::vector<bool>& is_linear = call.is_linear;
  if (is_among(name, {"add", "positive"})) return {x.size(), cotangent};
  if (name == "subtract") return {cotangent, -cotangent};
  if (name == "negative") return {-cotangent};
  if (name == "conj") return {conjugate(cotangent)};
  if (name == "complex") return {real(cotangent), imag(cotangent)};
  if (is_cast(name) || name == "real") return {is_complex(x[0]) ? cotangent : real(cotangent)};
  if (name == "imag") {
    return {is_complex(x[0]) ? complex_of(zeros_like(cotangent), cotangent) : Tangent()};
  }
  if (name == "where" && !is_linear[0]) {
    return {std::nullopt, where(x[0], cotangent, 0), where(x[0], 0, cotangent)};
  }
  if (is_among(name, {"ldexp", "scale"})) {
    const auto place = name == "ldexp" ? 0 : 1;
    Tensors operands = x;
    operands[place] = cotangent;
    if (!is_linear[1 - place]) return {2, make_elementwise(name, function, operands)};
  }
  if (is_among(name, {"multiply", "chain"}) && is_linear[0] != is_linear[1]) {
    return {2, chain(conjugate(x[is_linear[0] ? 1 : 0]), cotangent)};
  }
  if (name == "divide" && !is_linear[1]) return {chain(conjugate(reciprocal(x[1])), cotangent)};
  refuse_transposition(name);
}

}  // namespace tilery::ops
