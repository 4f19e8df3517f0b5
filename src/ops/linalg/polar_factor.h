#pragma once

#include "ops/linalg/matrix_batch.h"

namespace tilery::ops {

struct PolarFactor {
  Tensor q;
  /// Q^H A = V S V^H, where S is diagonal to at least half its digits.
  Tensor s;
  Tensor v;
  /// Whether S is wholly so.
  bool is_diagonal;
};

/// Of matrices that are not wide. It has no derivative.
PolarFactor polar_factor(const MatrixBatch& a);

}  // namespace tilery::ops
