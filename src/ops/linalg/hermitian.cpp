#include "ops/linalg/hermitian.h"

#include "core/dtype.h"
#include "ops/complex.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/contraction.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {

Tensor as_row(const Tensor& x) { return expand_dims(x, -2); }

Tensor as_column(const Tensor& x) { return expand_dims(x, -1); }

Tensor diagonal_matrix(const Tensor& x) {
  const std::int64_t n = x.shape().back();
  return where(eye(n, n, {0, bool_, x.device()}), as_row(x), 0);
}

Tensor diagonal_mask(const Tensor& a) {
  return eye(a.shape()[a.ndim() - 2], a.shape().back(), {0, bool_, a.device()});
}

Tensor mirrored(const Tensor& a, linalg::Triangle uplo) {
  const Tensor places = arange(a.shape().back(), {int64, a.device()});
  const Tensor is_read =
      uplo == linalg::Triangle::lower ? as_column(places) >= places : as_column(places) <= places;
  const Tensor whole = where(is_read, a, adjoint(a));
  return is_complex(a) ? where(diagonal_mask(a), real(a), whole) : whole;
}

Tensor hermitian_part(const Tensor& a) {
  const Tensor half = a * 0.5;
  return half + adjoint(half);
}

Tensor into_basis(const Tensor& v, const Tensor& a) { return matmul(adjoint(v), matmul(a, v)); }

Tensor out_of_basis(const Tensor& v, const Tensor& a) { return matmul(matmul(v, a), adjoint(v)); }

Tensor at_phase_pivots(const Tensor& v, const Tensor& x) {
  const std::int64_t n = v.shape()[v.ndim() - 2];
  const Tensor sizes = abs(v);
  const Tensor rows = as_column(arange(n, {int32, v.device()}));
  const Tensor pivots = min(where(sizes >= max(sizes, {-2, true}) * 0.999, rows, n), {-2, true});
  return sum(where(rows == pivots, x, 0), {-2, true});
}

Tensor imaginary_part(const Tensor& x) {
  return complex_of(zeros({}, {real_dtype(x.dtype()), x.device()}), imag(x));
}

}  // namespace tilery::ops
