#pragma once

#include "linalg/portable/batch.h"
#include "runtime/backend.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// One device's kernels for one of float32, float64, complex64 and complex128.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  /// `automatic` takes Jacobi up to the first n, QL up to the second, and then a vendor's library.
  /// The choice rests on n alone, so that a result does not depend on the batch.
  virtual int max_automatic_jacobi() const = 0;
  virtual int max_ql() const = 0;

  /// Needs no memory that grows with the batch. Jacobi takes n up to `pair_size`.
  virtual void solve_small(const Batch& batch, SmallForm form) const = 0;

  virtual void prepare(const Dense& work) const = 0;
  /// Turns each pair of blocks of `work.round`, and then all that the pairs cross.
  virtual void jacobi_round(const Dense& work) const = 0;
  virtual void call_vendor(const Dense& work) const = 0;
  virtual void finish(const Dense& work) const = 0;
};

std::unique_ptr<Solver> make_cpu_solver(DType dtype);
std::unique_ptr<Solver> make_gpu_solver(DType dtype, int index);

}  // namespace tilery::linalg
