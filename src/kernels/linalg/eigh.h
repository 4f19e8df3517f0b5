#pragma once

#include <memory>

#include "kernels/linalg/solver.h"

namespace tilery::linalg {

/// Decomposes batches of one dtype and size on one device.
class Eigensolver {
 public:
  Eigensolver(const runtime::Backend& backend, std::unique_ptr<Solver> solver, DType dtype, int n,
              bool by_jacobi);

  /// Whether `solve` writes each matrix of vectors column-major.
  bool is_dense() const { return is_dense_; }

  /// About what `solve` allocates for each matrix, while the batch is small.
  std::int64_t working_bytes_each(int n, bool wants_vectors) const;

  /// A dense solver must not have `batch.input` in `batch.vectors`.
  void solve(const Batch& batch) const;

 private:
  void solve_dense(const Batch& batch, bool by_jacobi, int* wanted) const;
  /// The largest of `count` flags on the device.
  int largest(const int* flags, std::int64_t count) const;
  void run_jacobi(Dense& work) const;

  const runtime::Backend& backend_;
  DType dtype_;
  std::unique_ptr<Solver> solver_;
  bool by_jacobi_;
  bool is_dense_;
};

/// The matrices of `batch` from `first` on, `count` of them.
Batch part_of(Batch batch, DType dtype, std::int64_t first, std::int64_t count);

}  // namespace tilery::linalg
