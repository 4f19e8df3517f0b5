#include "ops/linalg/derivatives.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/complex.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/linalg/spectrum.h"
#include "tilery/creation.h"
#include "tilery/grids.h"
#include "tilery/matrices.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

Tensor unchecked_inverse(const Tensor& a) { return linalg::inv(a, {.check = false}); }

/// The skew matrix that has the lower triangle of `a`, and the imaginary part of its diagonal.
Tensor skew_like(const Tensor& a) {
  const Tensor lower = tril(a, -1);
  const Tensor skew = lower - adjoint(lower);
  return is_complex(a) ? where(diagonal_mask(a), imaginary_part(a), skew) : skew;
}

/// Of the columns that complete `q`. A product of n reflectors differs from the identity by rank n,
/// so they are those of the identity plus (q - I) Z^H, where Z = bottom (top - I)^-1.
Tensor completion_tangent(const Tensor& q, const Tensor& dq) {
  const std::int64_t n = q.shape().back();
  const auto top = [&](const Tensor& x) { return x[{ellipsis, Slice{0, n}, Slice{}}]; };
  const auto bottom = [&](const Tensor& x) { return x[{ellipsis, Slice{n}, Slice{}}]; };
  const Tensor away = q - astype(diagonal_mask(q), q.dtype());
  // Where a column needs no reflector, they jump. That must not spoil the others.
  const Tensor jumps = !all(isfinite(unchecked_inverse(top(away))), {{-2, -1}, true});
  const Tensor inverse = unchecked_inverse(where(jumps, diagonal_mask(top(q)), top(away)));
  const Tensor z = matmul(bottom(q), inverse);
  const Tensor dz = matmul(bottom(dq) - matmul(z, top(dq)), inverse);
  return spoiled(matmul(dq, adjoint(z)) + matmul(away, adjoint(dz)), jumps);
}

}  // namespace

Tensors qr_tangents(const linalg::QrResult& factors, const Tensor& change) {
  const MatrixBatch a("qr", change);
  const Slice leading{0, std::min(a.rows, a.columns)};
  const Tensor q = factors.q[{ellipsis, leading}];
  const Tensor r = factors.r[{ellipsis, leading, Slice{}}];
  const Tensor moved =
      matmul(change[{ellipsis, leading}], triu(unchecked_inverse(r[{ellipsis, leading}])));
  const Tensor inner = matmul(adjoint(q), moved);
  const Tensor turn = skew_like(inner);
  const Tensor dr = triu(matmul(adjoint(q), change) - matmul(turn, r));
  const Tensor dq = a.rows > a.columns ? moved + matmul(q, turn - inner) : matmul(q, turn);
  if (factors.q.shape() == q.shape()) return {dr, dq};
  std::vector<PadWidth> below(r.ndim());
  below[r.ndim() - 2].after = a.rows - a.columns;
  return {pad(dr, below), concat({dq, completion_tangent(q, dq)}, -1)};
}

Tensors hessenberg_tangents(const linalg::HessenbergResult& factors, const Tensor& change) {
  const auto& [h, q] = factors;
  const std::int64_t n = h.shape().back();
  const Tensor inner = into_basis(q, change);
  const Tensor places = arange(n, {int64, h.device()});
  const auto column = [](const Tensor& x, std::int64_t j) {
    return x[{ellipsis, Slice{j, j + 1}}];
  };
  // The lower triangle of Q^H dQ. Each column keeps the one before it in Hessenberg form.
  Tensor lower = zeros_like(h);
  for (std::int64_t j = 0; j + 1 < n; ++j) {
    Tensor stray = column(inner, j);
    if (j > 0) stray = stray + matmul(h, column(lower, j)) - matmul(lower, column(h, j));
    stray = where(as_column(places) > j + 1, stray,
                  is_complex(h) ? Operand(where(as_column(places) > j, imaginary_part(stray), 0))
                                : Operand(0));
    const Tensor pivot = real(h[{ellipsis, Slice{j + 1, j + 2}, Slice{j, j + 1}}]);
    if (j + 2 < n || is_complex(h)) lower = where(places == j + 1, stray / pivot, lower);
  }
  const Tensor turn = skew_like(lower);
  return {triu(inner + matmul(h, turn) - matmul(turn, h), -1), matmul(q, turn)};
}

Tensor cholesky_tangent(const Tensor& factor, const Tensor& change) {
  const Tensor inner = out_of_basis(tril(unchecked_inverse(factor)), mirrored(change));
  return tril(matmul(factor, where(diagonal_mask(inner), inner * 0.5, tril(inner))));
}

Tensor pinv_tangent(const Tensor& a, const Tensor& x, const Tensor& change) {
  // No product below is larger than a tall matrix.
  if (a.shape()[a.ndim() - 2] < a.shape().back())
    return adjoint(pinv_tangent(adjoint(a), adjoint(x), adjoint(change)));
  const Tensor inner = matmul(x, change);
  const Tensor outside = adjoint(change - matmul(a, inner));
  const Tensor turn = adjoint(inner) - matmul(matmul(x, a), adjoint(inner));
  return matmul(turn - inner, x) + matmul(matmul(x, adjoint(x)), outside);
}

Tensor last_order(std::string_view operation, const Tensor& x) {
  const auto one = [&](const Tensors& /*fixed*/) {
    return Tensors{ones({}, {x.dtype(), x.device()})};
  };
  return with_rule(std::string(operation), {x}, one, [=](Forward& /*call*/) -> Tangents {
    fail<TypeError>("{} has only first and second derivatives with respect to its matrices",
                    operation);
  })[0];
}

}  // namespace tilery::ops
