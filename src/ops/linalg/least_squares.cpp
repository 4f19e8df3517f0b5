// What rests on the singular values that are above a tolerance.
#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/decompositions.h"
#include "tilery/dtype_info.h"
#include "tilery/matrices.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::linalg {
namespace {

/// Which of the singular values `s` of `a` do not count as 0.
Tensor significant(const ops::MatrixBatch& a, const Tensor& s, const RankOptions& options) {
  const Operand rtol =
      options.rtol.value_or(static_cast<double>(std::max(a.rows, a.columns)) * finfo(a.dtype).eps);
  const Tensor* each = rtol.tensor();
  if (kind_of(each != nullptr ? each->dtype() : default_dtype(*rtol.scalar())) == Kind::complex) {
    fail<TypeError>("{}: rtol must be real, not complex", a.operation);
  }
  const Tensor largest = s[{ellipsis, Slice{0, 1}}];
  if (each == nullptr) return s > largest * rtol;
  ops::check_same_device(a.operation, s.device(), each->device());
  broadcast_shapes(a.operation, a.batch_shape, each->shape());
  return s > largest * expand_dims(astype(*each, s.dtype()), -1);
}

/// V diag(1 / s) `rows`, over the values that are `kept`.
Tensor divided_by_values(const SvdResult& factors, const Tensor& kept, const Tensor& rows) {
  // An infinite divisor drops a row, and still lets NaN through.
  const Tensor divisors = expand_dims(where(kept, factors.s, INFINITY), -1);
  return matmul(ops::adjoint(factors.vh), rows / divisors);
}

}  // namespace

Tensor matrix_rank(const Tensor& a, const RankOptions& options) {
  const ops::MatrixBatch batch("matrix_rank", a);
  return sum(significant(batch, svdvals(a), options), {.axes = -1});
}

Tensor pinv(const Tensor& a, const RankOptions& options) {
  const ops::MatrixBatch batch("pinv", a);
  const SvdResult factors = svd(a, {.full_matrices = false});
  return divided_by_values(factors, significant(batch, factors.s, options),
                           ops::adjoint(factors.u));
}

LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options) {
  const ops::LinearSystem system({"lstsq", a}, b);
  const ops::MatrixBatch batch("lstsq", system.a);
  const std::int64_t n = batch.columns;
  Tensor left = system.a;
  Tensor right = system.b;
  if (batch.batch_shape == system.batch_shape && batch.rows / 2 >= n + right.shape().back()) {
    // The R of [a b] has the same solution, values and residuals, and needs no tall U.
    const Tensor r = ops::triangular_factor(
        {"lstsq", concat({left, ops::broadcast_batch(right, system.batch_shape)}, -1)});
    left = r[{ellipsis, Slice{0, n}}];
    right = r[{ellipsis, Slice{n}}];
  }
  const SvdResult factors = svd(left, {.full_matrices = false});
  const Tensor kept = significant(batch, factors.s, options);
  const Tensor x = divided_by_values(factors, kept, matmul(ops::adjoint(factors.u), right));
  const Tensor residuals = sum(square(abs(matmul(left, x) - right)), {.axes = -2});
  return {system.like_b(x), system.like_b(residuals), sum(kept, {.axes = -1}), factors.s};
}

}  // namespace tilery::linalg
