#pragma once

#include <span>
#include <string_view>

#include "exec/streaming/scope.h"
#include "kernels/linalg/eigh.h"
#include "tilery/linalg.h"

namespace tilery::ops {

/// A call of eigh whose arguments have been checked.
struct EighProblem {
  EighProblem(std::string_view operation, const Tensor& a, const linalg::EighOptions& options);

  /// `batch` for matrices that start at `first`, with strides in elements along all three axes.
  linalg::Batch reading(linalg::Batch batch, const void* first,
                        std::span<const std::int64_t> strides) const;

  /// Of the vectors.
  DType dtype;
  Shape batch_shape;
  Shape values_shape;
  /// Of rank 3, and of `dtype`.
  Tensor matrices;
  /// Without its pointers.
  linalg::Batch batch{};
  bool by_jacobi;
  bool is_upper;
};

/// Decomposes tile by tile into row-major homes. One without a buffer is left out; that of the
/// vectors must be if they are not wanted. The problem is not empty.
void stream_eigh(exec::Scope& scope, const EighProblem& problem, const exec::Home& values,
                 const exec::Home& vectors, linalg::EighReport* report);

}  // namespace tilery::ops
