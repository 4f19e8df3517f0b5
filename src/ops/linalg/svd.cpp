#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "kernels/linalg/traced/programs.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/small.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

/// LAPACK counts the workspace for the vectors, about 5 min(m, n)^2, in 32 bits.
constexpr std::int64_t max_singular_vectors = 1 << 14;

/// Those of U, if the matrix is tall, and else of its transpose's.
template <class Size>
Size left_columns(Size rows, Size columns, bool wants_vectors, bool is_full) {
  return !wants_vectors ? 0 : is_full ? std::max(rows, columns) : std::min(rows, columns);
}

/// U, S and Vh, or S alone.
class Svd final : public ops::Factorization {
 public:
  Svd(const ops::MatrixBatch& a, bool wants_vectors, bool is_full)
      : Factorization(wants_vectors ? "svd" : "svdvals", a,
                      ops::route_of_factoring(
                          a, left_columns(a.rows, a.columns, wants_vectors, is_full), true)),
        wants_vectors(wants_vectors),
        is_full(is_full) {}

  void show(graph::Attributes& attributes) const override {
    Factorization::show(attributes);
    if (wants_vectors) attributes.add("full_matrices", is_full);
  }

  ops::Tangents tangents(ops::Forward& call) const override {
    const ops::Tensors& own = call.results;
    const SvdResult factors = wants_vectors ? SvdResult{own[0], own[1], own[2]}
                                            : svd(call.operands[0], {.full_matrices = false});
    if (!wants_vectors) call.results = {factors.s};
    return ops::as_tangents(ops::svd_tangents(factors, call.tangent(0), wants_vectors));
  }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    const auto& [shape, dtype] = items[0];
    return svd_program(dtype, static_cast<int>(shape[0]), static_cast<int>(shape[1]), wants_vectors,
                       is_full);
  }

  const bool wants_vectors;
  const bool is_full;

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<Svd>(a, wants_vectors, is_full);
  }

  graph::Types item_types(const graph::Types& items) const override {
    const auto& [shape, dtype] = items[0];
    const std::int64_t k = std::ranges::min(shape);
    const graph::Type values{{k}, real_dtype(dtype)};
    if (!wants_vectors) return {values};
    return {{{shape[0], is_full ? shape[0] : k}, dtype},
            values,
            {{is_full ? shape[1] : k, shape[1]}, dtype}};
  }

  std::int64_t item_bytes(const graph::Types& items, Device device) const override {
    return Factorization::item_bytes(items, device) * (wants_vectors ? 6 : 1);
  }

  std::vector<Tensor> factor(ops::Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const int m = static_cast<int>(a.shape()[1]);
    const int n = static_cast<int>(a.shape()[2]);
    if (!factoring.factorizer().suits_lanes(m, n, true)) {
      return m <= n ? of_wide(factoring, a) : turned_back(of_wide(factoring, matrix_transpose(a)));
    }
    const int left = left_columns(m, n, wants_vectors, is_full);
    // A batch may be streamed through another device than its own.
    if (ops::is_small_factoring(factoring.lowering().device(), a.dtype(), m, n, left, true))
      return ops::make_call(
          std::make_shared<Svd>(ops::MatrixBatch(name(), a), wants_vectors, is_full), operands);
    const auto factors = factoring.in_lanes(a, {std::max(m, n), std::min(m, n), left, true});
    return m >= n ? factors : turned_back(factors);
  }

  /// From the factors of the transposes.
  std::vector<Tensor> turned_back(const std::vector<Tensor>& factors) const {
    if (!wants_vectors) return factors;
    return {matrix_transpose(factors[2]), factors[1], matrix_transpose(factors[0])};
  }

  /// For matrices that are not tall, so that the vendor sees tall ones. Its factors of the
  /// transpose are then ours, in the other order.
  std::vector<Tensor> of_wide(ops::Factoring& factoring, const Tensor& a) const {
    const std::int64_t count = a.shape()[0];
    const std::int64_t m = a.shape()[1];
    const std::int64_t n = a.shape()[2];
    const auto input = factoring.copy(a);
    const auto s = factoring.allocate({count, m}, real_dtype(a.dtype()));
    const auto infos = factoring.allocate({count}, int32);
    plan::Array u;
    plan::Array vh;
    if (wants_vectors) {
      u = factoring.allocate({count, m, m}, a.dtype());
      vh = factoring.allocate({count, is_full ? n : m, n}, a.dtype());
    }
    factoring.screened({input}, [&] {
      const auto exponents = factoring.scale_down(input, {1, 2});
      factoring.launch("gesvd", &Factorizer::gesvd, input, s, vh, u, infos);
      if (exponents) factoring.scale(s, squeeze(*exponents, 1));
      const auto failed = factoring.copy(infos.tensor != 0);
      for (const auto& result : wants_vectors ? std::vector{u, s, vh} : std::vector{s}) {
        factoring.blank(result, failed);
      }
    });
    if (wants_vectors) return {u.tensor, s.tensor, vh.tensor};
    return {s.tensor};
  }
};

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
      ops::make_call(std::make_shared<Svd>(batch, true, options.full_matrices), {batch.factored()});
  return {results[0], results[1], results[2]};
}

Tensor svdvals(const Tensor& a) {
  const ops::MatrixBatch batch("svdvals", a);
  if (a.size() == 0) {
    return zeros(batch.shape_with({std::min(batch.rows, batch.columns)}),
                 {real_dtype(batch.dtype), a.device()});
  }
  batch.check_fits_vendor(batch.rows, batch.columns);
  return ops::make_call(std::make_shared<Svd>(batch, false, false), {batch.factored()})[0];
}

}  // namespace tilery::linalg
