// What rests on the singular values that are above a tolerance.
#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/dtype_info.h"
#include "tilery/matrices.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::linalg {
namespace {

/// `rtol` for each matrix or for all, in the dtype of the singular values.
Tensor tolerances(const ops::MatrixBatch& a, const RankOptions& options) {
  const Operand rtol =
      options.rtol.value_or(static_cast<double>(std::max(a.rows, a.columns)) * finfo(a.dtype).eps);
  const Tensor* each = rtol.tensor();
  if (kind_of(each != nullptr ? each->dtype() : default_dtype(*rtol.scalar())) == Kind::complex) {
    fail<TypeError>("{}: rtol must be real, not complex", a.operation);
  }
  const DType real = real_dtype(a.dtype);
  if (each == nullptr) return full({}, *rtol.scalar(), {real, a.tensor.device()});
  ops::check_same_device(a.operation, a.tensor.device(), each->device());
  broadcast_shapes(a.operation, a.batch_shape, each->shape());
  return astype(*each, real);
}

/// Which of the singular values `s` do not count as 0.
Tensor significant(const Tensor& s, const Tensor& rtol) {
  return s > s[{ellipsis, Slice{0, 1}}] * expand_dims(rtol, -1);
}

/// V diag(1 / s) `rows`, over the values that are `kept`.
Tensor divided_by_values(const SvdResult& factors, const Tensor& kept, const Tensor& rows) {
  // An infinite divisor drops a row, and still lets NaN through.
  const Tensor divisors = expand_dims(where(kept, factors.s, INFINITY), -1);
  return matmul(ops::adjoint(factors.vh), rows / divisors);
}

struct Fit {
  Tensor x;
  Tensor s;
};

Fit fit_by_svd(const Tensor& a, const Tensor& b, const Tensor& rtol) {
  const SvdResult factors = svd(a, {.full_matrices = false});
  const Tensor rows = matmul(ops::adjoint(factors.u), b);
  return {divided_by_values(factors, significant(factors.s, rtol), rows), factors.s};
}

/// From a, b and each matrix's rtol, x and the singular values, without any singular vectors. The
/// matrices are not wide, and have no more right sides than columns.
class LeastSquares final : public ops::Factorization {
 public:
  explicit LeastSquares(const ops::MatrixBatch& a) : Factorization("lstsq", a, Route::vendor) {}

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<LeastSquares>(a);
  }

  graph::Types item_types(const graph::Types& items) const override {
    const auto& [shape, dtype] = items[0];
    return {{{shape[1], items[1].shape[1]}, dtype}, {{shape[1]}, real_dtype(dtype)}};
  }

  std::vector<Tensor> factor(ops::Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const Tensor& b = operands[1];
    plan::Lowering& lowering = factoring.lowering();
    const plan::Array rtols = lowering.read_row_major(operands[2]);
    const auto by_svd = [&] {
      const auto [x, s] = fit_by_svd(a, b, rtols.tensor);
      return std::vector{x, s};
    };
    if (!factoring.factorizer().has_gelsd()) return by_svd();

    const std::int64_t count = a.shape()[0];
    const std::int64_t n = a.shape()[2];
    const auto x = factoring.copy(matrix_transpose(b));
    const auto s = factoring.allocate({count, n}, real_dtype(a.dtype()));
    const auto by_driver = [&] {
      const auto turned = factoring.copy(matrix_transpose(a));
      const auto infos = factoring.allocate({count}, int32);
      factoring.screened({turned}, [&] {
        factoring.launch("gelsd", &Factorizer::gelsd, turned, x, rtols, s, infos);
        const auto failed = factoring.copy(infos.tensor != 0);
        for (const auto& result : {x, s}) factoring.blank(result, failed);
      });
    };
    // The driver reads any other as eps.
    lowering.branch(all((rtols.tensor > 0) & (rtols.tensor < 1)), by_driver, [&] {
      const auto fit = by_svd();
      lowering.write(x, pad(matrix_transpose(fit[0]), {{0, 0}, {0, 0}, {0, a.shape()[1] - n}}));
      lowering.write(s, fit[1]);
    });
    return {matrix_transpose(x.tensor[{ellipsis, Slice{0, n}}]), s.tensor};
  }
};

/// LAPACK's driver does not broadcast, and one tolerance decides whether it may run.
bool suits_driver(const ops::MatrixBatch& a, const ops::MatrixBatch& b, const Tensor& rtol) {
  // Its workspace is counted in 32 bits.
  constexpr std::int64_t max_elements = 1 << 28;
  const auto factorizer = ops::factorizer_of(a);
  return factorizer->has_gelsd() && rtol.ndim() == 0 && a.batch_shape == b.batch_shape &&
         a.tensor.size() > 0 && b.tensor.size() > 0 && a.rows >= a.columns &&
         a.rows * std::max(a.columns, b.columns) <= max_elements && b.columns <= a.columns &&
         !factorizer->suits_lanes(a.rows, a.columns, true);
}

Fit fit(const ops::MatrixBatch& a, const ops::MatrixBatch& b, const Tensor& rtol) {
  if (!suits_driver(a, b, rtol)) return fit_by_svd(a.tensor, b.tensor, rtol);
  const auto results = ops::make_call(std::make_shared<LeastSquares>(a),
                                      {a.tensor, b.tensor, broadcast_to(rtol, a.batch_shape)});
  return {results[0], results[1]};
}

/// For right sides that are matrices.
LstsqResult least_squares(const ops::LinearSystem& system, const Tensor& rtol) {
  const ops::MatrixBatch batch("lstsq", system.a);
  const std::int64_t n = batch.columns;
  auto [left, left_exponents] = batch.ordinary();
  // The columns are factored and scaled together, so one that is not finite would spoil all.
  const Tensor is_sound = all(isfinite(system.b), {.axes = -2, .keepdims = true});
  auto [right, right_exponents] =
      ops::MatrixBatch("lstsq", where(is_sound, system.b, 0)).ordinary(-2);
  if (batch.batch_shape == system.batch_shape && batch.rows / 2 >= n + right.shape().back()) {
    // The R of [a b] has the same solution, values and residuals, and needs no tall U.
    const Tensor r = ops::triangular_factor(
        {"lstsq", concat({left, ops::broadcast_batch(right, system.batch_shape)}, -1)});
    left = r[{ellipsis, Slice{0, n}}];
    right = r[{ellipsis, Slice{n}}];
  }
  const auto [fitted, s] = fit({"lstsq", left}, {"lstsq", right}, rtol);
  const Tensor x = where(is_sound, fitted, NAN);
  const Tensor misses = ops::times_two_to(matmul(left, x) - right, right_exponents);
  return {ops::times_two_to(x, right_exponents - left_exponents),
          sum(square(abs(misses)), {.axes = -2}), sum(significant(s, rtol), {.axes = -1}),
          ops::times_two_to(s, squeeze(left_exponents, -1))};
}

/// How the part of `a` that is kept moves, where it differs from `change`. The values that are
/// dropped pull on its vectors.
Tensor pull_of_dropped(const Tensor& a, const Tensor& rtol, const Tensor& change) {
  const auto [left, s, right] = svd(a, {.full_matrices = false});
  const Tensor kept = significant(s, rtol);
  // Vectors of repeated values have no derivative, so they are left out if nothing is dropped.
  const Tensor pulls = ops::as_row(any(~kept, {-1, true}));
  const Tensor u = where(pulls, left, 0);
  const Tensor vh = where(pulls, right, 0);
  const Tensor is_mixed = ops::as_row(kept) != ops::as_column(kept);
  const Tensor small = minimum(ops::as_row(s), ops::as_column(s));
  const Tensor ratio = where(is_mixed, small / maximum(ops::as_row(s), ops::as_column(s)), 0);
  const Tensor inner = matmul(matmul(ops::adjoint(u), change), ops::adjoint(vh));
  const Tensor pull = (inner * ratio + ops::adjoint(inner)) * (ratio / ((1 - ratio) * (1 + ratio)));
  return matmul(matmul(u, pull), vh);
}

/// Unless it `truncates`, the values that it drops are only rounding errors.
Tensor pseudoinverse(const Tensor& a, const Tensor& rtol, bool truncates) {
  const auto compute = [](const ops::Tensors& x) {
    const auto [ordinary, exponents] = ops::MatrixBatch("pinv", x[0]).ordinary();
    const SvdResult factors = svd(ordinary, {.full_matrices = false});
    const Tensor kept = significant(factors.s, x[1]);
    const Tensor inverse = divided_by_values(factors, kept, ops::adjoint(factors.u));
    return ops::Tensors{ops::times_two_to(inverse, -exponents)};
  };
  return ops::with_rule("pinv", {a, rtol}, compute, [=](ops::Forward& call) {
    const ops::Tensors& x = call.operands;
    Tensor change = call.tangent(0);
    if (truncates) change = change + pull_of_dropped(x[0], x[1], change);
    return ops::Tangents{ops::pinv_tangent(x[0], call.results[0], change)};
  })[0];
}

}  // namespace

Tensor matrix_rank(const Tensor& a, const RankOptions& options) {
  const ops::MatrixBatch batch("matrix_rank", a);
  const Tensor rtol = tolerances(batch, options);
  return sum(significant(svdvals(batch.ordinary().x), rtol), {.axes = -1});
}

Tensor pinv(const Tensor& a, const RankOptions& options) {
  const ops::MatrixBatch batch("pinv", a);
  return pseudoinverse(batch.factored(), tolerances(batch, options), options.rtol.has_value());
}

LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options) {
  const ops::LinearSystem system({"lstsq", a}, b);
  const ops::MatrixBatch batch("lstsq", system.a);
  Tensor rtol = tolerances(batch, options);
  // As in NumPy, whose default was once -1.
  if (options.rtol) rtol = where(rtol < 0, finfo(batch.dtype).eps, rtol);
  const auto rule = [truncates = options.rtol.has_value()](ops::Forward& call) {
    const auto plainly = [&](const ops::Tensors& x) {
      const Tensor solution = matmul(pseudoinverse(x[0], x[2], truncates), x[1]);
      const Tensor misses = matmul(x[0], solution) - x[1];
      return ops::Tensors{solution, real(sum(ops::conjugate(misses) * misses, {-2}))};
    };
    ops::Forward plain = call;
    return ops::push_forward(plainly, plain);
  };
  Tensor rank;
  Tensor s;
  const auto compute = [&](const ops::Tensors& x) {
    const LstsqResult result = least_squares({{"lstsq", x[0]}, x[1]}, x[2]);
    rank = result.rank;
    s = ops::is_differentiated(system.a) ? svdvals(system.a) : result.singular_values;
    return ops::Tensors{result.solution, result.residuals};
  };
  const auto results = ops::with_rule("lstsq", {system.a, system.b, rtol}, compute, rule);
  return {system.like_b(results[0]), system.like_b(results[1]), rank, s};
}

}  // namespace tilery::linalg
