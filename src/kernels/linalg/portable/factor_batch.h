#pragma once

#include "kernels/linalg/portable/batch.h"

// What the QR and SVD of small matrices are told. Host code and GPU kernels share these structs.
namespace tilery::linalg {

/// The most rows or columns. Scales and shared memory are chosen for it.
inline constexpr int max_factored_side = 32;

/// A matrix is split into a left factor, Q or U, and a right one, R or V^H.
struct FactorForm {
  /// An SVD has no fewer rows than columns.
  int rows;
  int columns;
  /// min(rows, columns), or `rows` for a square left factor; 0 for singular values alone.
  int left_columns;
  bool is_svd;

  constexpr int right_rows() const { return is_svd && left_columns > 0 ? columns : left_columns; }
  /// The left factor takes the input's place.
  constexpr int left_width() const { return left_columns > columns ? left_columns : columns; }
  /// In a `FactorSpace`.
  constexpr int elements() const {
    return rows * row_stride(left_width()) + right_rows() * row_stride(columns) + 2 * columns;
  }
};

/// Matrices with strides in elements, and where their row-major results go.
struct FactorBatch {
  long long count;
  const void* input;
  long long matrix_stride;
  long long row_stride;
  long long column_stride;

  // Null where the form has none.
  void* left;
  void* right;
  void* values;
};

}  // namespace tilery::linalg
