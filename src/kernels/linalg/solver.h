#pragma once

#include "core/immovable.h"
#include "kernels/linalg/portable/batch.h"
#include "runtime/backend.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// One device's kernels for one of float32, float64, complex64 and complex128.
class Solver : Immovable {
 public:
  virtual ~Solver() = default;

  /// `automatic` calls `solve_small` up to this n, and then a vendor's library. The choice rests on
  /// n alone, so that a result does not depend on the batch.
  virtual int max_own() const = 0;

  /// Larger matrices are solved in chunks of this many bytes, which bounds the working memory.
  virtual std::int64_t chunk_bytes() const = 0;

  /// What `solve_small` allocates for each matrix that it has in hand.
  virtual std::int64_t working_bytes_each(int /*n*/, SmallForm /*form*/) const { return 0; }

  /// Jacobi takes n up to `pair_size`.
  virtual void solve_small(const Batch& batch, SmallForm form) const = 0;

  virtual void prepare(const Dense& work) const = 0;
  /// Turns each pair of blocks of `work.round`, and then all that the pairs cross.
  virtual void jacobi_round(const Dense& work) const = 0;
  virtual void call_vendor(const Dense& work) const = 0;
  virtual void finish(const Dense& work) const = 0;

  /// Whether the vendor's values always ascend and its vectors are always orthogonal.
  virtual bool trusts_vendor() const = 0;
  /// Otherwise, after `finish`: sets `work.wanted` for the matrices whose vectors are not.
  virtual void find_unsound(const Dense& /*work*/) const {}
};

std::unique_ptr<Solver> make_cpu_solver(DType dtype);
std::unique_ptr<Solver> make_gpu_solver(DType dtype, int index);

}  // namespace tilery::linalg
