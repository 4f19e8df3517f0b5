#pragma once

#include <cstdint>
#include <string_view>

#include "ops/scaling.h"
#include "tilery/tensor.h"

namespace tilery::ops {

/// What LAPACK computes in: halves become float32, and integers float64.
DType factored_dtype(DType dtype);

/// The matrices in the last two axes of an argument.
struct MatrixBatch {
  MatrixBatch(std::string_view operation, const Tensor& a);
  static MatrixBatch square(std::string_view operation, const Tensor& a);

  /// In the factored dtype.
  Tensor factored() const;
  /// Each matrix in the factored dtype, scaled so that its singular values are far from the ends of
  /// the range. What lies along `axes` has one scale.
  Scaled ordinary(const Axes& axes = {-2, -1}) const;
  /// The batch's shape, and then `extents`.
  Shape shape_with(const Shape& extents) const;
  /// An identity for each matrix.
  Tensor identities(std::int64_t height, std::int64_t width) const;

  /// Vendors count the elements of a matrix in 32 bits.
  void check_fits_vendor(std::int64_t height, std::int64_t width) const;
  /// An error, by `ops::check`, if any of `failed` is true. It says that the first such matrix
  /// `fault`. The axes of `failed` begin with the batch's, and `result` is computed with it.
  void check_none(const Tensor& failed, const Tensor& result, std::string_view fault) const;

  std::string_view operation;
  Tensor tensor;
  Shape batch_shape;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;
  DType dtype;
};

/// The operands of a x = b, in one dtype. A vector `b` has become a column.
struct LinearSystem {
  LinearSystem(const MatrixBatch& matrices, const Tensor& sides);

  /// Drops the last axis of `x` if `b` was a vector.
  Tensor like_b(const Tensor& x) const;

  Tensor a;
  Tensor b;
  bool is_vector;
  /// What the batches of both broadcast to.
  Shape batch_shape;
};

/// `x` with its batch broadcast to `batch_shape`.
Tensor broadcast_batch(const Tensor& x, Shape batch_shape);

Tensor adjoint(const Tensor& x);

/// The R of `qr`, without the work for Q.
Tensor triangular_factor(const MatrixBatch& a);

}  // namespace tilery::ops
