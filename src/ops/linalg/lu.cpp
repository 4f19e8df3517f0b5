// What rests on LU: solve, inv and determinants. The vendor factors the transpose, which it sees.
#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "ops/linalg/equilibration.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/creation.h"
#include "tilery/matrices.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

using ops::Factoring;
using ops::MatrixBatch;

int* allocate_pivots(const Factoring& factoring, const Tensor& a) {
  return static_cast<int*>(factoring.allocate({a.shape()[0], a.shape()[1]}, int32).matrices.first);
}

/// The solutions and which matrices are singular. Without right sides, it inverts.
std::vector<Tensor> solve_routine(ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
  const Tensor& a = inputs[0];
  const Tensor* b = inputs.size() > 1 ? &inputs[1] : nullptr;
  const std::int64_t count = a.shape()[0];
  const std::int64_t n = a.shape()[1];
  Factoring factoring(workspace, a);
  if (ops::is_tiny(n, a.dtype())) {
    const auto x = workspace.allocate(inputs.back().shape(), a.dtype());
    const auto failed = workspace.allocate({count}, bool_);
    factoring.eliminate(Elimination::solve,
                        {.results = x.first,
                         .failed = reinterpret_cast<bool*>(failed.first),
                         .columns = x.tensor.shape().back()},
                        a, b);
    return {x.tensor, failed.tensor};
  }
  auto lu = factoring.screen(a);
  auto x =
      factoring.copy(b != nullptr ? matrix_transpose(*b) : MatrixBatch("inv", a).identities(n, n));
  const auto sides = b != nullptr ? std::optional(matrix_transpose(x.tensor)) : std::nullopt;
  const bool is_ordinary =
      factoring.is_ordinary() && (!sides || all(ops::is_ordinary(x.tensor)).item<bool>());
  const auto scales = is_ordinary ? std::nullopt : ops::equilibrate(lu.tensor, sides);
  Tensor solution_exponents;
  if (scales) {
    const auto& [rows, columns] = *scales;
    lu = factoring.copy(ops::times_two_to(lu.tensor, -rows - columns));
    solution_exponents = matrix_transpose(-rows - columns);
    if (sides) {
      const Tensor centres = factoring.copy(scales->centres_of(*sides)).tensor;
      x = factoring.copy(matrix_transpose(ops::times_two_to(*sides, -rows - centres)));
      solution_exponents = matrix_transpose(centres) - columns;
    }
  }
  int* const pivots = allocate_pivots(factoring, a);
  factoring->getrf(lu.matrices, pivots, factoring.infos());
  // The inverse of the transpose is the transpose of the inverse.
  factoring->getrs(lu.matrices, pivots, x.matrices, b != nullptr);
  if (scales) x = factoring.copy(ops::times_two_to(x.tensor, solution_exponents));
  factoring.blank(x);
  return {b != nullptr ? matrix_transpose(x.tensor) : x.tensor, factoring.failed()};
}

Tensor solve_flat(const MatrixBatch& a, const std::vector<Tensor>& inputs, bool check) {
  const Shape& shape = inputs.back().shape();
  if (!ops::is_tiny(a.rows, a.dtype)) a.check_fits_vendor(a.rows, std::max(a.rows, shape.back()));
  const auto results =
      ops::make_call(a.operation, inputs, {{shape, a.dtype}, {{a.count}, bool_}}, solve_routine);
  if (check) a.check_none(results[1], "is singular");
  return results[0];
}

std::vector<Tensor> determinant_routine(ops::Workspace& workspace, const Tensor& a,
                                        bool as_logarithm) {
  Factoring factoring(workspace, a);
  const Shape shape{a.shape()[0]};
  std::vector<Factoring::Held> results{factoring.allocate(shape, a.dtype())};
  if (as_logarithm) results.push_back(factoring.allocate(shape, real_dtype(a.dtype())));
  Eliminations work{.results = results[0].matrices.first,
                    .logarithms = as_logarithm ? results[1].matrices.first : nullptr};
  if (ops::is_tiny(a.shape()[1], a.dtype())) {
    factoring.eliminate(Elimination::determinant, work, a);
  } else {
    auto lu = factoring.screen(a);
    if (const auto scales = factoring.is_ordinary() ? std::nullopt : ops::equilibrate(lu.tensor)) {
      const Tensor rows = scales->rows - determinant_lift(ops::exponent_range(a.dtype()));
      lu = factoring.copy(ops::times_two_to(lu.tensor, -rows - scales->columns));
      const Tensor taken_out = rows + matrix_transpose(scales->columns);
      work.exponents = static_cast<const int*>(
          factoring.copy(sum(taken_out, {.axes = {1, 2}, .dtype = int32})).matrices.first);
    }
    int* const pivots = allocate_pivots(factoring, a);
    // A singular matrix is no failure here.
    auto* const infos = static_cast<int*>(factoring.allocate(shape, int32).matrices.first);
    factoring->getrf(lu.matrices, pivots, infos);
    work.pivots = pivots;
    factoring.eliminate(Elimination::determinant_of_lu, work, lu.tensor);
    for (const auto& result : results) factoring.blank(result);
  }
  if (as_logarithm) return {results[0].tensor, results[1].tensor};
  return {results[0].tensor};
}

/// The determinants, or their signs, and the logarithms if wanted.
SlogdetResult determinants(const MatrixBatch& a, bool as_logarithm) {
  const Device device = a.tensor.device();
  const DType real = real_dtype(a.dtype);
  if (a.tensor.size() == 0) {
    return {ones(a.batch_shape, {a.dtype, device}), zeros(a.batch_shape, {real, device})};
  }
  a.check_fits_vendor(a.rows, a.rows);
  std::vector<ops::ResultType> types{{{a.count}, a.dtype}};
  if (as_logarithm) types.push_back({{a.count}, real});
  const auto results = ops::make_call(
      a.operation, {a.flat()}, types, [=](ops::Workspace& workspace, const auto& inputs) {
        return determinant_routine(workspace, inputs[0], as_logarithm);
      });
  return {a.unflatten(results[0]), as_logarithm ? a.unflatten(results[1]) : Tensor()};
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b, const SolveOptions& options) {
  const ops::LinearSystem system(MatrixBatch::square("solve", a), b);
  const MatrixBatch own("solve", system.a);
  const MatrixBatch sides("solve", ops::broadcast_batch(system.b, system.batch_shape));
  if (sides.tensor.size() == 0) return system.like_b(sides.tensor);
  const std::int64_t n = own.rows;
  if (own.count == 1 && sides.count > 1 && !ops::is_tiny(n, own.dtype) &&
      sides.tensor.size() <= INT32_MAX) {
    // One factorization serves all, with their columns side by side.
    const Tensor wide = matrix_transpose(reshape(matrix_transpose(sides.flat()), {1, -1, n}));
    const Tensor x = matrix_transpose(solve_flat(own, {own.flat(), wide}, options.check));
    return system.like_b(matrix_transpose(reshape(x, sides.shape_with({sides.columns, n}))));
  }
  const MatrixBatch each("solve", ops::broadcast_batch(system.a, system.batch_shape));
  return system.like_b(
      each.unflatten(solve_flat(each, {each.flat(), sides.flat()}, options.check)));
}

Tensor inv(const Tensor& a, const SolveOptions& options) {
  const auto batch = MatrixBatch::square("inv", a);
  if (a.size() == 0) return batch.identities(batch.rows, batch.rows);
  return batch.unflatten(solve_flat(batch, {batch.flat()}, options.check));
}

Tensor det(const Tensor& a) { return determinants(MatrixBatch::square("det", a), false).sign; }

SlogdetResult slogdet(const Tensor& a) {
  return determinants(MatrixBatch::square("slogdet", a), true);
}

}  // namespace tilery::linalg
