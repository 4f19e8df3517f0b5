// What rests on LU: solve, inv and determinants. The vendor factors the transpose, which it sees.
#include "core/dtype.h"
#include "kernels/linalg/traced/programs.h"
#include "ops/complex.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/small.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/matrices.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

using ops::Factoring;
using ops::MatrixBatch;
using Scales = std::optional<ops::Equilibration>;

/// From a and b, the solutions and which matrices are singular. Without b, it inverts.
class Solve final : public ops::Factorization {
 public:
  explicit Solve(const MatrixBatch& a)
      : Factorization(a.operation, a, ops::route_of_elimination(a)) {}

  ops::Tangents tangents(ops::Forward& call) const override {
    const Tensor& x = call.results[0];
    if (call.operands.size() == 1) return {-matmul(x, matmul(call.tangent(0), x))};
    ops::Tangent sides = call.tangents[1];
    if (call.tangents[0]) ops::accumulate(sides, -matmul(call.tangent(0), x));
    return {(*this)({call.operands[0], ops::present({sides}).at(0)})[0]};
  }

  ops::Tangents cotangents(const ops::Backward& call) const override {
    if (call.is_linear[0]) ops::refuse_transposition(name());
    return {std::nullopt, (*this)({ops::adjoint(call.operands[0]), call.cotangent(0)})[0]};
  }

  ops::Tensors batched(const ops::Batch& call) const override {
    if (call.is_batched[0] || is_small()) return Factorization::batched(call);
    // One factorization serves all, with their columns side by side.
    const MatrixBatch a(name(), call.operands[0]);
    const Tensor sides = moveaxis(call.operands[1], 0, -2);
    const Tensor wide = reshape(sides, a.shape_with({a.rows, -1}));
    a.check_fits_vendor(a.rows, wide.shape().back());
    const auto results = (*this)({a.tensor, wide});
    return {moveaxis(reshape(results[0], sides.shape()), -2, 0),
            ops::Batch{results, {false, false}, call.size}.whole(1)};
  }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    const auto sides = static_cast<int>(items.size() > 1 ? items[1].shape[1] : 0);
    return solve_program(items[0].dtype, static_cast<int>(items[0].shape[0]), sides);
  }

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<Solve>(a);
  }

  graph::Types item_types(const graph::Types& items) const override {
    return {items.back(), {{}, bool_}};
  }

  std::vector<Tensor> factor(Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const bool inverts = operands.size() == 1;
    const std::int64_t count = a.shape()[0];
    const std::int64_t n = a.shape()[1];
    plan::Lowering& lowering = factoring.lowering();
    const auto failed = lowering.allocate({count}, bool_);
    const auto lu = factoring.copy(a);
    // The inverse of the transpose is the transpose of the inverse.
    const auto x = factoring.copy(inverts ? MatrixBatch("inv", a).identities(n, n)
                                          : matrix_transpose(operands[1]));
    const auto pivots = factoring.allocate({count, n}, int32);
    const auto infos = factoring.allocate({count}, int32);
    const auto sides = inverts ? std::nullopt : std::optional(matrix_transpose(x.tensor));
    const auto substitute = [&](const Scales& scales) {
      const Tensor exponents = scales ? scale_system(lowering, *scales, lu, x, sides) : Tensor();
      factoring.launch("getrf", &Factorizer::getrf, lu, pivots, infos);
      factoring.launch("getrs", &Factorizer::getrs, lu, pivots, x, !inverts);
      if (scales) lowering.write(x, ops::times_two_to(x.tensor, exponents));
    };
    factoring.screened(inverts ? std::vector{lu} : std::vector{lu, x}, [&] {
      ops::equilibrated(factoring, lu.tensor, sides, substitute);
      lowering.write(failed, factoring.among_finite(infos.tensor != 0));
      factoring.blank(x, failed);
    });
    return {inverts ? x.tensor : matrix_transpose(x.tensor), failed.tensor};
  }

  /// `sides` are those that `x` holds. Gives the exponents that it must get back.
  static Tensor scale_system(plan::Lowering& lowering, const ops::Equilibration& scales,
                             const plan::Array& a, const plan::Array& x,
                             const std::optional<Tensor>& sides) {
    const Tensor of_matrix = -scales.rows - scales.columns;
    lowering.write(a, ops::times_two_to(a.tensor, of_matrix));
    if (!sides) return matrix_transpose(of_matrix);
    const Tensor centres = lowering.copy(scales.centres_of(*sides)).tensor;
    lowering.write(x, ops::times_two_to(x.tensor, matrix_transpose(-scales.rows - centres)));
    return matrix_transpose(centres) - scales.columns;
  }
};

/// The determinants, or their signs and logarithms.
class Determinant final : public ops::Factorization {
 public:
  Determinant(const MatrixBatch& a, bool as_logarithm)
      : Factorization(as_logarithm ? "slogdet" : "det", a, ops::route_of_elimination(a)),
        as_logarithm(as_logarithm) {}

  ops::Tangents tangents(ops::Forward& call) const override {
    const Tensor& a = call.operands[0];
    const Tensor partials = as_logarithm ? matrix_transpose(inv(a, {.check = false}))
                                         : ops::cofactors(a, call.results[0]);
    const Tensor rate = sum(ops::chain(partials, call.tangent(0)), {{-2, -1}});
    if (!as_logarithm) return {rate};
    if (!ops::is_complex(a)) return {std::nullopt, rate};
    return {call.results[0] * ops::imaginary_part(rate), real(rate)};
  }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    return determinant_program(items[0].dtype, static_cast<int>(items[0].shape[0]), as_logarithm);
  }

  const bool as_logarithm;

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<Determinant>(a, as_logarithm);
  }

  graph::Types item_types(const graph::Types& items) const override {
    graph::Types types{{{}, items[0].dtype}};
    if (as_logarithm) types.push_back({{}, real_dtype(items[0].dtype)});
    return types;
  }

  std::vector<Tensor> factor(Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const std::int64_t count = a.shape()[0];
    plan::Lowering& lowering = factoring.lowering();
    const auto results = lowering.allocate({count}, a.dtype());
    const auto logarithms =
        as_logarithm ? lowering.allocate({count}, real_dtype(a.dtype())) : plan::Array();
    const auto lu = factoring.copy(a);
    const auto pivots = factoring.allocate({count, a.shape()[1]}, int32);
    const auto multiply_pivots = [&](const Scales& scales) {
      const auto exponents = scales ? scale_matrices(factoring, *scales, lu) : plan::Array();
      // A singular matrix is no failure here.
      const auto infos = factoring.allocate({count}, int32);
      factoring.launch("getrf", &Factorizer::getrf, lu, pivots, infos);
      factoring.launch("determinants", &Factorizer::determinants, lu, pivots, exponents, results,
                       logarithms);
    };
    factoring.screened({lu}, [&] {
      ops::equilibrated(factoring, lu.tensor, {}, multiply_pivots);
      factoring.blank(results);
      if (as_logarithm) factoring.blank(logarithms);
    });
    if (as_logarithm) return {results.tensor, logarithms.tensor};
    return {results.tensor};
  }

  /// Gives the exponent that is taken out of each determinant.
  static plan::Array scale_matrices(const Factoring& factoring, const ops::Equilibration& scales,
                                    const plan::Array& a) {
    const int lift = determinant_lift(ops::exponent_range(a.tensor.dtype()));
    const Tensor rows = where(scales.is_needed, scales.rows - lift, 0);
    factoring.lowering().write(a, ops::times_two_to(a.tensor, -rows - scales.columns));
    const Tensor taken_out = rows + matrix_transpose(scales.columns);
    return factoring.copy(sum(taken_out, {.axes = {1, 2}, .dtype = int32}));
  }
};

/// `operands` are the matrices of `a`, and any right sides.
Tensor solve_each(const MatrixBatch& a, const std::vector<Tensor>& operands, bool check) {
  const std::int64_t columns = operands.back().shape().back();
  a.check_fits_vendor(a.rows, std::max(a.rows, columns));
  const auto results = ops::make_call(std::make_shared<Solve>(a), operands);
  if (check) a.check_none(results[1], results[0], "is singular");
  return results[0];
}

/// For small matrices with more sides than a program holds: the sides become an axis of the batch.
Tensor solve_side_by_side(const MatrixBatch& a, const Tensor& b, bool check) {
  const Tensor sides = expand_dims(matrix_transpose(b), -1);
  const MatrixBatch each(a.operation, ops::broadcast_batch(expand_dims(a.tensor, -3),
                                                           a.shape_with({b.shape().back()})));
  const auto results = ops::make_call(std::make_shared<Solve>(each), {each.tensor, sides});
  const Tensor x = matrix_transpose(squeeze(results[0], -1));
  if (check) a.check_none(results[1], x, "is singular");
  return x;
}

SlogdetResult determinants(const MatrixBatch& a, bool as_logarithm) {
  const Device device = a.tensor.device();
  if (a.tensor.size() == 0) {
    return {ones(a.batch_shape, {a.dtype, device}),
            zeros(a.batch_shape, {real_dtype(a.dtype), device})};
  }
  a.check_fits_vendor(a.rows, a.rows);
  const auto results =
      ops::make_call(std::make_shared<Determinant>(a, as_logarithm), {a.factored()});
  return {results[0], as_logarithm ? results[1] : Tensor()};
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b, const SolveOptions& options) {
  const ops::LinearSystem system(MatrixBatch::square("solve", a), b);
  const MatrixBatch own("solve", system.a);
  const MatrixBatch sides("solve", ops::broadcast_batch(system.b, system.batch_shape));
  if (sides.tensor.size() == 0) return system.like_b(sides.tensor);
  const std::int64_t n = own.rows;
  if (own.count == 1 && sides.count > 1 && n > ops::max_small_side &&
      sides.tensor.size() <= INT32_MAX) {
    // One factorization serves all, with their columns side by side.
    const Tensor wide =
        matrix_transpose(reshape(matrix_transpose(sides.tensor), own.shape_with({-1, n})));
    const Tensor x = matrix_transpose(solve_each(own, {own.tensor, wide}, options.check));
    return system.like_b(matrix_transpose(reshape(x, sides.shape_with({sides.columns, n}))));
  }
  const MatrixBatch each("solve", ops::broadcast_batch(system.a, system.batch_shape));
  if (n <= ops::max_small_side && sides.columns > ops::max_small_side)
    return system.like_b(solve_side_by_side(each, sides.tensor, options.check));
  return system.like_b(solve_each(each, {each.tensor, sides.tensor}, options.check));
}

Tensor inv(const Tensor& a, const SolveOptions& options) {
  const auto batch = MatrixBatch::square("inv", a);
  if (a.size() == 0) return batch.identities(batch.rows, batch.rows);
  return solve_each(batch, {batch.factored()}, options.check);
}

Tensor det(const Tensor& a) { return determinants(MatrixBatch::square("det", a), false).sign; }

SlogdetResult slogdet(const Tensor& a) {
  return determinants(MatrixBatch::square("slogdet", a), true);
}

}  // namespace tilery::linalg
