#include "core/dtype.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/elementwise.h"
#include "tilery/grids.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

/// Nothing on the way exceeds the diagonal, so only its tiny elements need a scale: half of it for
/// their row and half for their column. Gives the scaling of the factor's rows.
ops::Scaling lift_tiny_pivots(const ops::Factoring& factoring, ops::Factoring::Held& a) {
  const Tensor pivots = expand_dims(diagonal(a.tensor), 1);
  const Tensor halves = minimum(ops::excess_exponents(pivots, 1), 0) >> 1;
  ops::Scaling scaling(halves);
  if (scaling.is_needed()) {
    // An element that overflows is far too large for a definite matrix, with or without its scale.
    const Tensor lifted = ops::times_two_to(a.tensor, -halves - matrix_transpose(halves));
    a = factoring.copy(where(isfinite(lifted), lifted, a.tensor));
  }
  return scaling;
}

/// L from the lower triangle, and which matrices are not positive definite.
std::vector<Tensor> cholesky_routine(ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
  const Tensor& a = inputs[0];
  const std::int64_t n = a.shape()[1];
  ops::Factoring factoring(workspace, a);
  if (ops::is_tiny(n, a.dtype())) {
    const auto l = workspace.allocate(a.shape(), a.dtype());
    const auto failed = workspace.allocate({a.shape()[0]}, bool_);
    factoring.eliminate(Elimination::cholesky,
                        {.results = l.first, .failed = reinterpret_cast<bool*>(failed.first)}, a);
    return {l.tensor, failed.tensor};
  }
  Tensor triangle = triu(matrix_transpose(a));
  if (kind_of(a.dtype()) == Kind::complex) {
    triangle = where(eye(n, n, {0, bool_, a.device()}), real(triangle), triangle);
  }
  auto factor = factoring.screen(triangle);
  const auto scaling =
      factoring.is_ordinary() ? ops::Scaling() : lift_tiny_pivots(factoring, factor);
  factoring->potrf(factor.matrices, factoring.infos());
  // OpenBLAS takes a pivot of NaN for positive.
  factoring.fail_where(any(isnan(diagonal(factor.tensor)), {.axes = 1}));
  if (a.device().is_cuda()) factor = factoring.copy(triu(factor.tensor));
  factor = factoring.unscaled(factor, scaling);
  factoring.blank(factor);
  return {matrix_transpose(factor.tensor), factoring.failed()};
}

}  // namespace

Tensor cholesky(const Tensor& a, const CholeskyOptions& options) {
  const auto batch = ops::MatrixBatch::square("cholesky", a);
  if (a.size() == 0) return batch.identities(batch.rows, batch.rows);
  batch.check_fits_vendor(batch.rows, batch.rows);
  // If a^T = L L^H, then a = U^H U with U = L^T.
  const auto turned = [&](const Tensor& x) { return options.upper ? matrix_transpose(x) : x; };
  const Tensor flat = turned(batch.flat());
  const auto results = ops::make_call(
      "cholesky", {flat}, {{flat.shape(), batch.dtype}, {{batch.count}, bool_}}, cholesky_routine);
  if (options.check) batch.check_none(results[1], "is not positive definite");
  return batch.unflatten(turned(results[0]));
}

}  // namespace tilery::linalg
