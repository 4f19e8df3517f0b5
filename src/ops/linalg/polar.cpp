// The derivatives of A = Q P divide by sums of singular values, and never by their gaps.
#include "ops/linalg/hermitian.h"
#include "ops/linalg/polar_factor.h"
#include "ops/transforms/lists.h"
#include "tilery/matrices.h"
#include "tilery/matrix_functions.h"
#include "tilery/operators.h"

namespace tilery {
namespace ops {
namespace {

/// The skew X with P X + X P = M - M^H. The operands are P, its S and V, and M.
Tensor solved_spin(const Tensors& x, bool is_diagonal) {
  const Tensor values = real(diagonal(x[1]));
  const Tensor inverses = reciprocal(as_row(values) + as_column(values));
  const auto divided = [&](const Tensor& m) { return chain(inverses, m - adjoint(m)); };
  const Tensor sides = into_basis(x[2], x[3]);
  Tensor found = divided(sides);
  if (!is_diagonal) found = found + divided(sides - matmul(x[1], found));
  return out_of_basis(x[2], found);
}

/// Likewise, with a derivative that holds S and V fixed. It is its own transpose.
Tensor spin(const Tensors& stretch, const Tensor& m, bool is_diagonal) {
  const auto solved = [=](const Tensors& fixed, const Tensors& given) {
    const auto compute = [=](const Tensors& x) { return Tensors{solved_spin(x, is_diagonal)}; };
    return with_rule("polar", joined(fixed, given), compute, [=](Forward& call) {
      Tangent sides = call.tangents[3];
      if (call.tangents[0]) accumulate(sides, -matmul(call.tangent(0), call.results[0]));
      return Tangents{spin(first(3, call.operands), present({sides}).at(0), is_diagonal)};
    });
  };
  const auto transposed = [=](const Tensors& fixed, const Tangents& given) {
    return solved(fixed, present(given));
  };
  return apply_linear({"polar", {{m.shape(), m.dtype()}}, solved, transposed}, stretch, {m})[0];
}

Tensor unitary_factor(const Tensor& a) {
  if (a.shape()[a.ndim() - 2] < a.shape().back()) return adjoint(unitary_factor(adjoint(a)));
  const PolarFactor factor = polar_factor({"polar", stop_gradient(a)});
  const auto rule = [is_diagonal = factor.is_diagonal](Forward& call) {
    const Tensors& x = call.operands;
    const Tensor& q = call.results[0];
    const Tensor change = call.tangent(0);
    const Tensor p = hermitian_part(matmul(adjoint(q), x[0]));
    const Tensor inner = matmul(adjoint(q), change);
    const Tensor turn = matmul(q, spin({p, x[1], x[2]}, inner, is_diagonal));
    if (p.shape() == q.shape()) return Tangents{turn};
    return Tangents{turn + matmul(change - matmul(q, inner), linalg::inv(p, {.check = false}))};
  };
  const auto known = [&](const Tensors& /*fixed*/) { return Tensors{factor.q}; };
  return with_rule("polar", {a, factor.s, factor.v}, known, rule)[0];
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
