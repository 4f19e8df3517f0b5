#include "core/dtype.h"
#include "kernels/linalg/traced/programs.h"
#include "ops/complex.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/factoring.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/elementwise.h"
#include "tilery/grids.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

/// Nothing on the way exceeds the diagonal, so only its tiny elements need a scale: half of it for
/// their row and half for their column. Gives the exponents that the factor's rows must get back.
Tensor lift_tiny_pivots(plan::Lowering& lowering, const plan::Array& a) {
  const Tensor pivots = expand_dims(diagonal(a.tensor), 1);
  Tensor halves = lowering.copy(minimum(ops::excess_exponents(pivots, 1), 0) >> 1).tensor;
  lowering.branch(any(halves != 0), [&] {
    // An element that overflows is far too large for a definite matrix, with or without its scale.
    const Tensor lifted = ops::times_two_to(a.tensor, -halves - matrix_transpose(halves));
    lowering.write(a, where(isfinite(lifted), lifted, a.tensor));
  });
  return halves;
}

/// L from the lower triangle, and which matrices are not positive definite.
class Cholesky final : public ops::Factorization {
 public:
  explicit Cholesky(const ops::MatrixBatch& a)
      : Factorization("cholesky", a, ops::route_of_elimination(a)) {}

  ops::Tangents tangents(ops::Forward& call) const override {
    return {ops::cholesky_tangent(call.results[0], call.tangent(0))};
  }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    return cholesky_program(items[0].dtype, static_cast<int>(items[0].shape[0]));
  }

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<Cholesky>(a);
  }

  graph::Types item_types(const graph::Types& items) const override {
    return {items[0], {{}, bool_}};
  }

  std::vector<Tensor> factor(ops::Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const std::int64_t count = a.shape()[0];
    const std::int64_t n = a.shape()[1];
    plan::Lowering& lowering = factoring.lowering();
    const auto failed = lowering.allocate({count}, bool_);
    Tensor triangle = triu(matrix_transpose(a));
    if (ops::is_complex(a)) {
      triangle = where(eye(n, n, {0, bool_, a.device()}), real(triangle), triangle);
    }
    const auto turned = factoring.copy(triangle);
    const bool stays_triangular = factoring.factorizer().potrf_keeps_upper_triangle();
    const auto result = stays_triangular ? turned : lowering.allocate(a.shape(), a.dtype());
    const auto infos = factoring.allocate({count}, int32);
    factoring.screened({turned}, [&] {
      const bool may_lift = !factoring.is_ordinary();
      const Tensor exponents = may_lift ? lift_tiny_pivots(lowering, turned) : Tensor();
      factoring.launch("potrf", &Factorizer::potrf, turned, infos);
      // OpenBLAS takes a pivot of NaN for positive.
      const Tensor has_nan = any(isnan(diagonal(turned.tensor)), {.axes = 1});
      lowering.write(failed, factoring.among_finite((infos.tensor != 0) | has_nan));
      if (!stays_triangular) lowering.write(result, triu(turned.tensor));
      if (may_lift) factoring.scale(result, exponents);
      factoring.blank(result, failed);
    });
    return {matrix_transpose(result.tensor), failed.tensor};
  }
};

}  // namespace

Tensor cholesky(const Tensor& a, const CholeskyOptions& options) {
  const auto batch = ops::MatrixBatch::square("cholesky", a);
  if (a.size() == 0) return batch.identities(batch.rows, batch.rows);
  batch.check_fits_vendor(batch.rows, batch.rows);
  // If a^T = L L^H, then a = U^H U with U = L^T.
  const auto turned = [&](const Tensor& x) { return options.upper ? matrix_transpose(x) : x; };
  const auto results =
      ops::make_call(std::make_shared<Cholesky>(batch), {turned(batch.factored())});
  if (options.check) batch.check_none(results[1], results[0], "is not positive definite");
  return turned(results[0]);
}

}  // namespace tilery::linalg
