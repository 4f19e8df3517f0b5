#pragma once

#include <optional>

#include "tilery/tensor.h"

namespace tilery::ops {

/// Exponents to take out of a batch of matrices, so that the largest element of each row and each
/// column is near 1. `linalg/portable/equilibration.h` does the same for a tiny matrix.
struct Equilibration {
  /// [count, n, 1]
  Tensor rows;
  /// [count, 1, n]
  Tensor columns;

  /// What to take out of each right side beside `rows`, so that it lies in the middle of the range.
  /// [count, 1, sides]
  Tensor centres_of(const Tensor& sides) const;
};

/// Nothing if all rows and columns of `a`, and all `sides`, are ordinary. Such a matrix gets zeros
/// beside others too, since a scale changes the pivots. It evaluates at once.
std::optional<Equilibration> equilibrate(const Tensor& a, const std::optional<Tensor>& sides = {});

}  // namespace tilery::ops
