#include "ops/linalg/derivatives.h"
#include "ops/linalg/divided_differences.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/transforms/lists.h"
#include "tilery/contraction.h"
#include "tilery/creation.h"
#include "tilery/matrix_functions.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery {
namespace ops {
namespace {

/// Zeros that move as `a` does. They carry a second derivative past a basis that is held fixed.
Tensor displacement_of(const Tensor& a) {
  const auto none = [](const Tensors& fixed) { return Tensors{zeros_like(fixed[0])}; };
  return with_rule("matrix_function", {a}, none, [](Forward& call) {
    return Tangents{call.tangent(0) * last_order("matrix_function", call.operands[0])};
  })[0];
}

/// The derivative along `change`, by the formula of Daleckii and Krein.
Tensor along(const Tensor& change, const Pointwise& f, const Tensor& a, const Tensor& v,
             const Tensors& arguments) {
  const Tensor inner = into_basis(v, change);
  Tensor total = first_differences(f, arguments) * inner;
  if (is_differentiated(a)) {
    const Tensor shift = into_basis(v, displacement_of(a));
    const auto paths = [](const Tensor& x, const Tensor& y) {
      return as_column(x) * expand_dims(y, -3);
    };
    const Tensor both = paths(shift, inner) + paths(inner, shift);
    total = total + sum(second_differences(f, arguments) * both, {-2});
  }
  return out_of_basis(v, total);
}

Tensor recomposed(const Tensor& v, const Tensor& values) {
  return matmul(v * as_row(values), adjoint(v));
}

/// The operands are Hermitian matrices, their vectors, and the arguments of `f`.
Tensor function_of_matrices(const Pointwise& f, const Tensors& operands) {
  const auto compute = [&](const Tensors& x) { return Tensors{recomposed(x[1], f(after(2, x)))}; };
  const auto rule = [f](Forward& call) {
    const Tensors& x = call.operands;
    Tangent total = through_captures(f, after(2, call.tangents), [&](const Pointwise& partial) {
      return function_of_matrices(partial, x);
    });
    if (call.tangents[0]) accumulate(total, along(call.tangent(0), f, x[0], x[1], after(2, x)));
    return Tangents{total};
  };
  return with_rule("matrix_function", operands, compute, rule)[0];
}

}  // namespace
}  // namespace ops

Tensor linalg::matrix_function(const Tensor& a, const ElementFunction& f) {
  const auto batch = ops::MatrixBatch::square("matrix_function", a);
  const Tensor x = batch.factored();
  const auto [w, v] = eigh(stop_gradient(x));
  if (a.size() == 0) return ops::recomposed(v, f(w) + w);
  const auto [function, arguments] = ops::Pointwise::record(batch.operation, f, w);
  return ops::function_of_matrices(function, joined(ops::Tensors{ops::mirrored(x), v}, arguments));
}

}  // namespace tilery
