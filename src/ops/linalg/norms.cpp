#include "tilery/norms.h"

#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/complex.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/linalg/spectrum.h"
#include "ops/transforms/rules.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/matrices.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::linalg {
namespace {

Tensor as_factored(const Tensor& x) { return astype(x, ops::factored_dtype(x.dtype())); }

/// Halves get their dtype back.
Tensor as_norm_of(const Tensor& x, const Tensor& norm) {
  return is_half(x.dtype()) ? astype(norm, x.dtype()) : norm;
}

Tensor root_sum_of_squares(const Tensor& x, const ReduceOptions& over) {
  const auto root_of_squares = [&](const auto& scaled) {
    const auto squared = [&](const Tensor& part) { return square(scaled(part)); };
    const Tensor terms = ops::is_complex(x) ? squared(real(x)) + squared(imag(x)) : squared(x);
    return sqrt(sum(terms, {over.axes, over.keepdims}));
  };
  // float64 holds every square of a float32.
  if (real_dtype(x.dtype()) == float32 &&
      kernels::library_of(x.device()).preferences.has_fast_float64) {
    return astype(root_of_squares([](const Tensor& part) { return astype(part, float64); }),
                  float32);
  }
  // Blue's method: one pass sums the squares at three scales, of which one is always in range.
  const int range = ops::exponent_range(x.dtype());
  const double scale = std::ldexp(1.0, range * 7 / 10);
  // Beside a sum that overflows this is nothing, and it keeps out subnormals, which are slow.
  const double least = std::ldexp(scale, 1 - range / 2);
  const Tensor plain = root_of_squares([](const Tensor& part) { return part; });
  const Tensor small = root_of_squares([&](const Tensor& part) { return part * scale; });
  const Tensor large =
      root_of_squares([&](const Tensor& part) { return (abs(part) + least) * (1 / scale); });
  return where(isinf(plain), large * scale,
               where(plain < std::ldexp(1.0, -range * 5 / 16), small * (1 / scale), plain));
}

/// `compute` of `x`, a norm whose gradient is `slope` of x over that norm. It is 0 at 0.
Tensor with_slope(const Tensor& x, const ReduceOptions& over,
                  const std::function<Tensor(const Tensor&)>& compute,
                  std::function<Tensor(const Tensor&)> slope, TensorFunction square = {}) {
  const auto rule = [over, slope = std::move(slope)](ops::Forward& call) {
    const Tensor& own = call.operands[0];
    Shape kept = own.shape();
    for (const int axis : normalize_axes("norm", over.axes, own.ndim())) kept[axis] = 1;
    const Tensor norm = reshape(call.results[0], kept);
    const Tensor slopes = slope(own / where(norm == 0, INFINITY, norm));
    return ops::Tangents{
        sum(real(ops::chain(slopes, call.tangent(0))), {over.axes, over.keepdims})};
  };
  const auto listed = [&](const ops::Tensors& fixed) { return ops::Tensors{compute(fixed[0])}; };
  return ops::with_rule("norm", {x}, listed, rule, {.square = std::move(square)})[0];
}

Tensor euclidean_norm(const Tensor& x, const ReduceOptions& over) {
  const auto compute = [&](const Tensor& fixed) { return root_sum_of_squares(fixed, over); };
  const auto squares = [over](const ops::Tensors& own) {
    return ops::Tensors{sum(ops::squared_magnitude(own[0]), {over.axes, over.keepdims})};
  };
  return with_slope(x, over, compute, ops::conjugate, squares);
}

/// The largest of some magnitudes, or the smallest if `sign` is negative.
Tensor extreme(const Tensor& magnitudes, double sign, const ReduceOptions& over) {
  if (magnitudes.size() > 0) return sign > 0 ? max(magnitudes, over) : min(magnitudes, over);
  return full_like(sum(magnitudes, {over.axes, over.keepdims}), sign > 0 ? 0 : INFINITY);
}

Tensor root_sum_of_powers(const Tensor& magnitudes, double p, const ReduceOptions& over) {
  const auto root_of_powers = [&](const Tensor& x) {
    return pow(sum(pow(x, p), {over.axes, over.keepdims}), 1 / p);
  };
  // Such powers are nearer to 1 than the magnitudes are.
  if (p > -0.5 && p < 1) return root_of_powers(magnitudes);
  const Tensor leader = extreme(magnitudes, p, {over.axes, true});
  const Tensor scale = where((leader > 0) & isfinite(leader), leader, 1);
  const Tensor root = root_of_powers(magnitudes / scale);
  return root * reshape(scale, root.shape());
}

Tensor power_norm(const Tensor& magnitudes, double p, const ReduceOptions& over) {
  const auto compute = [&](const Tensor& fixed) { return root_sum_of_powers(fixed, p, over); };
  return with_slope(magnitudes, over, compute,
                    [p](const Tensor& share) { return where(share == 0, 0, pow(share, p - 1)); });
}

/// The singular values. As with `abs`, one that is 0 as far as can be told has the derivative 0.
Tensor sizes_of(const Tensor& x) {
  Tensor s = svdvals(x);
  if (!ops::is_differentiated(s)) return s;
  const double accuracy = ops::Spectrum::accuracy(s);
  return where(s > s[{ellipsis, Slice{0, 1}}] * accuracy, s, stop_gradient(s));
}

Tensor norm_of_vectors(std::string_view operation, const Tensor& input, double p,
                       const ReduceOptions& over) {
  normalize_axes(operation, over.axes, input.ndim());
  if (std::isnan(p)) fail<ValueError>("{}: the order is NaN", operation);
  const Tensor x = as_factored(input);
  if (p == 2) return euclidean_norm(x, over);
  if (p == 1) return sum(abs(x), {over.axes, over.keepdims});
  if (p == 0) return astype(sum(x != 0, {over.axes, over.keepdims}), real_dtype(x.dtype()));
  return std::isinf(p) ? extreme(abs(x), p, over) : power_norm(abs(x), p, over);
}

Tensor norm_of_matrices(std::string_view operation, const Tensor& input, const NormOrder& ord) {
  const Tensor x = as_factored(ops::MatrixBatch(operation, input).tensor);
  if (const auto* name = std::get_if<NamedNorm>(&ord.value)) {
    return *name == NamedNorm::nuclear ? sum(sizes_of(x), {.axes = -1})
                                       : euclidean_norm(x, {.axes = {-2, -1}});
  }
  const double p = std::get<double>(ord.value);
  if (std::abs(p) == 2) return extreme(sizes_of(x), p, {.axes = -1});
  if (std::abs(p) != 1 && !std::isinf(p)) {
    fail<ValueError>(
        "{}: the order of a matrix norm is 'fro', 'nuc', or 1, 2 or inf with either sign, not {}",
        operation, p);
  }
  return extreme(sum(abs(x), {.axes = std::isinf(p) ? -1 : -2}), p, {.axes = -1});
}

}  // namespace

std::optional<NamedNorm> norm_from_name(std::string_view name) {
  if (name == "fro") return NamedNorm::frobenius;
  if (name == "nuc") return NamedNorm::nuclear;
  return std::nullopt;
}

Tensor vector_norm(const Tensor& x, const VectorNormOptions& options) {
  return as_norm_of(
      x, norm_of_vectors("vector_norm", x, options.ord, {options.axes, options.keepdims}));
}

Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options) {
  const Tensor result = as_norm_of(x, norm_of_matrices("matrix_norm", x, options.ord));
  return options.keepdims ? result[{ellipsis, newaxis, newaxis}] : result;
}

Tensor norm(const Tensor& x, const NormOptions& options) {
  const std::vector<int> axes = normalize_axes("norm", options.axes, x.ndim());
  const double* p = options.ord ? std::get_if<double>(&options.ord->value) : nullptr;
  if (!options.ord || (p != nullptr && axes.size() == 1)) {
    return as_norm_of(x,
                      norm_of_vectors("norm", x, p != nullptr ? *p : 2, {axes, options.keepdims}));
  }
  if (axes.size() != 2) {
    fail<ShapeError>("norm: this order needs {} axes, not {} of shape {}",
                     p != nullptr ? "one or two" : "two", axes.size(), to_string(x.shape()));
  }
  const Tensor result =
      as_norm_of(x, norm_of_matrices("norm", moveaxis(x, axes, {-2, -1}), *options.ord));
  Shape kept = x.shape();
  for (const int axis : axes) kept[axis] = 1;
  return options.keepdims ? reshape(result, kept) : result;
}

Tensor cond(const Tensor& a, const NormOrder& ord) {
  const double* p = std::get_if<double>(&ord.value);
  const bool by_values = p != nullptr && std::abs(*p) == 2;
  const auto batch = by_values ? ops::MatrixBatch("cond", a) : ops::MatrixBatch::square("cond", a);
  if (batch.rows == 0 || batch.columns == 0) {
    fail<ShapeError>("cond: the matrices of shape {} are empty", to_string(a.shape()));
  }
  const Tensor x = batch.ordinary().x;
  Tensor result;
  if (by_values) {
    const Tensor s = svdvals(x);
    result = s[{ellipsis, *p > 0 ? 0 : -1}] / s[{ellipsis, *p > 0 ? -1 : 0}];
  } else {
    result =
        norm_of_matrices("cond", x, ord) * norm_of_matrices("cond", inv(x, {.check = false}), ord);
  }
  // From a finite matrix, NaN means that it is singular.
  return where(isnan(result) & all(isfinite(a), {.axes = {-2, -1}}), INFINITY, result);
}

}  // namespace tilery::linalg
