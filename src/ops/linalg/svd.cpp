#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/in_lanes.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

using ops::SingularVectors;

/// LAPACK counts the workspace for the vectors, about 5 min(m, n)^2, in 32 bits.
constexpr std::int64_t max_singular_vectors = 1 << 14;

/// For matrices that are not tall, so that the vendor sees tall ones. Its factors of the transpose
/// are then ours, in the other order.
std::vector<Tensor> svd_of_wide(ops::Workspace& workspace, const Tensor& a,
                                SingularVectors vectors) {
  const std::int64_t count = a.shape()[0];
  const std::int64_t m = a.shape()[1];
  const std::int64_t n = a.shape()[2];
  ops::Factoring factoring(workspace, a);
  auto input = factoring.screen(a);
  const ops::Scaling scaling = factoring.scaling_along(input, {1, 2});
  input = factoring.scaled(input, scaling);
  const auto s = factoring.allocate({count, m}, real_dtype(a.dtype()));
  ops::Factoring::Held u{};
  ops::Factoring::Held vh{};
  if (vectors != SingularVectors::none) {
    u = factoring.allocate({count, m, m}, a.dtype());
    vh = factoring.allocate({count, vectors == SingularVectors::full ? n : m, n}, a.dtype());
  }
  factoring->gesvd(input.matrices, s.matrices.first, vh.matrices, u.matrices, factoring.infos());
  factoring.blank(s);
  const Tensor values =
      scaling.is_needed() ? squeeze(scaling.undo(expand_dims(s.tensor, 1)), 1) : s.tensor;
  if (vectors == SingularVectors::none) return {values};
  factoring.blank(u);
  factoring.blank(vh);
  return {u.tensor, values, vh.tensor};
}

std::vector<Tensor> svd_routine(ops::Workspace& workspace, const Tensor& a,
                                SingularVectors vectors) {
  const std::int64_t m = a.shape()[1];
  const std::int64_t n = a.shape()[2];
  if (ops::suits_lanes(ops::Factorization::svd, a.device(), m, n)) {
    return ops::svd_in_lanes(workspace, a, vectors);
  }
  if (m <= n) return svd_of_wide(workspace, a, vectors);
  auto turned = svd_of_wide(workspace, matrix_transpose(a), vectors);
  if (vectors == SingularVectors::none) return turned;
  return {matrix_transpose(turned[2]), turned[1], matrix_transpose(turned[0])};
}

std::vector<Tensor> svd_call(const ops::MatrixBatch& a, const std::vector<ops::ResultType>& types,
                             SingularVectors vectors) {
  auto results = ops::make_call(a.operation, {a.flat()}, types,
                                [=](ops::Workspace& workspace, const auto& inputs) {
                                  return svd_routine(workspace, inputs[0], vectors);
                                });
  for (Tensor& result : results) result = a.unflatten(result);
  return results;
}

}  // namespace

SvdResult svd(const Tensor& a, const SvdOptions& options) {
  const ops::MatrixBatch batch("svd", a);
  const std::int64_t m = batch.rows;
  const std::int64_t n = batch.columns;
  const std::int64_t k = std::min(m, n);
  const std::int64_t left = options.full_matrices ? m : k;
  const std::int64_t right = options.full_matrices ? n : k;
  if (a.size() == 0) return {batch.identities(m, left), svdvals(a), batch.identities(right, n)};
  batch.check_fits_vendor(m, left);
  batch.check_fits_vendor(right, n);
  if (k > max_singular_vectors) {
    fail<ShapeError>("svd: the shorter side is limited to {}, and the shape is {}",
                     max_singular_vectors, to_string(a.shape()));
  }
  const auto results =
      svd_call(batch,
               {{{batch.count, m, left}, batch.dtype},
                {{batch.count, k}, real_dtype(batch.dtype)},
                {{batch.count, right, n}, batch.dtype}},
               options.full_matrices ? SingularVectors::full : SingularVectors::reduced);
  return {results[0], results[1], results[2]};
}

Tensor svdvals(const Tensor& a) {
  const ops::MatrixBatch batch("svdvals", a);
  const std::int64_t k = std::min(batch.rows, batch.columns);
  const DType real = real_dtype(batch.dtype);
  if (a.size() == 0) return zeros(batch.shape_with({k}), {real, a.device()});
  batch.check_fits_vendor(batch.rows, batch.columns);
  return svd_call(batch, {{{batch.count, k}, real}}, SingularVectors::none)[0];
}

}  // namespace tilery::linalg
