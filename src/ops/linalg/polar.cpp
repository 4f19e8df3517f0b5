// The derivatives of A = Q P divide by sums of singular values, and never by their gaps.
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/transforms/lists.h"
#include "tilery/decompositions.h"
#include "tilery/matrices.h"
#include "tilery/matrix_functions.h"
#include "tilery/operators.h"

namespace tilery {
namespace ops {
namespace {

/// The skew X with P X + X P = M - M^H. `stretch` has P, and then its values and vectors, which are
/// held fixed. The map is its own transpose.
Tensor spin(const Tensors& stretch, const Tensor& m) {
  const auto solved = [](const Tensors& fixed, const Tensors& given) {
    const auto compute = [](const Tensors& x) {
      const Tensor inner = into_basis(x[2], x[3]);
      const Tensor inverses = reciprocal(as_row(x[1]) + as_column(x[1]));
      return Tensors{out_of_basis(x[2], chain(inverses, inner - adjoint(inner)))};
    };
    return with_rule("polar", joined(fixed, given), compute, [](Forward& call) {
      Tangent sides = call.tangents[3];
      if (call.tangents[0]) accumulate(sides, -matmul(call.tangent(0), call.results[0]));
      return Tangents{spin(first(3, call.operands), present({sides}).at(0))};
    });
  };
  const auto transposed = [=](const Tensors& fixed, const Tangents& given) {
    return solved(fixed, present(given));
  };
  return apply_linear({"polar", {{m.shape(), m.dtype()}}, solved, transposed}, stretch, {m})[0];
}

/// The operands are matrices that are not wide, and the S and V of their SVD.
Tangents unitary_tangent(Forward& call) {
  const Tensor& a = call.operands[0];
  const Tensor& q = call.results[0];
  const Tensor change = call.tangent(0);
  const Tensor p = hermitian_part(matmul(adjoint(q), a));
  const Tensor inner = matmul(adjoint(q), change);
  const Tensor turn = matmul(q, spin({p, call.operands[1], call.operands[2]}, inner));
  if (p.shape() == a.shape()) return {turn};
  return {turn + matmul(change - matmul(q, inner), linalg::inv(p, {.check = false}))};
}

Tensor unitary_factor(const Tensor& a) {
  if (a.shape()[a.ndim() - 2] < a.shape().back()) return adjoint(unitary_factor(adjoint(a)));
  const auto factors = linalg::svd(stop_gradient(a), {.full_matrices = false});
  const auto compute = [&](const Tensors& /*fixed*/) {
    return Tensors{matmul(factors.u, factors.vh)};
  };
  return with_rule("polar", {a, factors.s, adjoint(factors.vh)}, compute, unitary_tangent)[0];
}

}  // namespace
}  // namespace ops

linalg::PolarResult linalg::polar(const Tensor& a, const PolarOptions& options) {
  const Tensor x = ops::MatrixBatch("polar", a).factored();
  const Tensor u = ops::unitary_factor(x);
  const Tensor back = ops::adjoint(u);
  return {
      u, ops::hermitian_part(options.side == PolarSide::right ? matmul(back, x) : matmul(x, back))};
}

}  // namespace tilery
