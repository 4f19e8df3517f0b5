#include "ops/linalg/matrix_batch.h"

#include <fmt/format.h>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/complex.h"
#include "ops/linalg/small.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery::ops {

DType factored_dtype(DType dtype) {
  if (is_half(dtype)) return float32;
  return kind_of(dtype) < Kind::real ? float64 : dtype;
}

MatrixBatch::MatrixBatch(std::string_view operation, const Tensor& a)
    : operation(operation), tensor(a), dtype(factored_dtype(a.dtype())) {
  const Shape& shape = a.shape();
  if (a.ndim() < 2) {
    fail<ShapeError>("{}: a matrix needs two axes, and the shape is {}", operation,
                     to_string(shape));
  }
  batch_shape.assign(shape.begin(), shape.end() - 2);
  check_shape(operation, batch_shape);
  count = element_count(batch_shape);
  rows = shape[a.ndim() - 2];
  columns = shape.back();
}

MatrixBatch MatrixBatch::square(std::string_view operation, const Tensor& a) {
  if (a.ndim() < 2 || a.shape().back() != a.shape()[a.ndim() - 2]) {
    fail<ShapeError>("{}: the last two axes of shape {} are not a square matrix", operation,
                     to_string(a.shape()));
  }
  return {operation, a};
}

Tensor MatrixBatch::factored() const { return astype(tensor, dtype); }

Scaled MatrixBatch::ordinary(const Axes& axes) const {
  const Tensor x = factored();
  if (x.size() == 0 || rows * columns > max_small_side * max_small_side)
    return scaled_to_ordinary(operation, x, axes);
  // The kernel that factors them scales them as it reads.
  const Tensor exponents = excess_exponents(x, axes);
  return {times_two_to(x, -exponents), exponents};
}

Shape MatrixBatch::shape_with(const Shape& extents) const {
  Shape shape = batch_shape;
  shape.insert(shape.end(), extents.begin(), extents.end());
  return shape;
}

Tensor MatrixBatch::identities(std::int64_t height, std::int64_t width) const {
  return broadcast_batch(eye(height, width, {0, dtype, tensor.device()}), batch_shape);
}

void MatrixBatch::check_fits_vendor(std::int64_t height, std::int64_t width) const {
  if (saturating_mul(height, width) <= INT32_MAX) return;
  fail<ShapeError>("{}: a matrix must have fewer than 2^31 elements, and one would be ({}, {})",
                   operation, height, width);
}

void MatrixBatch::check_none(const Tensor& failed, const Tensor& result,
                             std::string_view fault) const {
  if (passes_at_a_glance(failed, result)) return;
  const auto raise = [operation = operation, shape = batch_shape, fault](std::int64_t number) {
    if (shape.empty()) fail<ValueError>("{}: the matrix {}", operation, fault);
    Shape place(shape.size());
    for (auto axis = std::ssize(place) - 1; axis >= 0; --axis) {
      place[axis] = number % shape[axis];
      number /= shape[axis];
    }
    fail<ValueError>("{}: matrix [{}] of a batch of shape {} {}", operation, fmt::join(place, ", "),
                     to_string(shape), fault);
  };
  Shape numbered = batch_shape;
  numbered.resize(failed.ndim(), 1);
  check(failed, reshape(arange(count, {int64, failed.device()}), numbered), raise, {result});
}

LinearSystem::LinearSystem(const MatrixBatch& matrices, const Tensor& sides)
    : is_vector(sides.ndim() == 1) {
  const std::string_view operation = matrices.operation;
  check_same_device(operation, matrices.tensor.device(), sides.device());
  if (sides.ndim() == 0 || sides.shape()[is_vector ? 0 : sides.ndim() - 2] != matrices.rows) {
    fail<ShapeError>("{}: matrices of shape {} need right sides of {} rows, not of shape {}",
                     operation, to_string(matrices.tensor.shape()), matrices.rows,
                     to_string(sides.shape()));
  }
  const DType dtype = factored_dtype(result_type(matrices.tensor.dtype(), sides.dtype()));
  a = astype(matrices.tensor, dtype);
  b = astype(is_vector ? expand_dims(sides, 1) : sides, dtype);
  batch_shape =
      broadcast_shapes(operation, matrices.batch_shape, {b.shape().begin(), b.shape().end() - 2});
}

Tensor LinearSystem::like_b(const Tensor& x) const { return is_vector ? squeeze(x, -1) : x; }

Tensor broadcast_batch(const Tensor& x, Shape batch_shape) {
  batch_shape.insert(batch_shape.end(), x.shape().end() - 2, x.shape().end());
  return broadcast_to(x, batch_shape);
}

Tensor adjoint(const Tensor& x) { return matrix_transpose(ops::conjugate(x)); }

}  // namespace tilery::ops
