#pragma once

#include <functional>
#include <optional>

#include "ops/linalg/factoring.h"

namespace tilery::ops {

/// Exponents to take out of a batch of matrices, so that the largest element of each row and each
/// column is near 1. `linalg/portable/equilibration.h` does the same for a tiny matrix.
struct Equilibration {
  /// [count, n, 1]
  Tensor rows;
  /// [count, 1, n]
  Tensor columns;
  /// [count, 1, 1]. Where this is false all exponents are 0, since a scale changes the bits.
  Tensor is_needed;

  /// What to take out of each right side beside `rows`, so that it lies in the middle of the range.
  /// [count, 1, sides]
  Tensor centres_of(const Tensor& sides) const;
};

/// Within `Factoring::screened`, plans `work` with the scales, which are stored. It gets none where
/// all rows and columns of `a`, and all `sides`, are ordinary.
void equilibrated(const Factoring& factoring, const Tensor& a, const std::optional<Tensor>& sides,
                  const std::function<void(const std::optional<Equilibration>&)>& work);

}  // namespace tilery::ops
