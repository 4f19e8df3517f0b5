#pragma once

#include <memory>

#include "linalg/factorizer.h"
#include "ops/call.h"

namespace tilery::ops {

/// Whether square matrices of this size are eliminated by one thread each.
bool is_tiny(std::int64_t n, DType dtype);

/// What a routine needs to hand a batch to a `Factorizer`, which is column-major: it sees each
/// matrix of a tensor as the transpose.
class Factoring {
 public:
  /// Memory that may still be written.
  struct Held {
    /// [count, columns, rows], or [count, rows].
    Tensor tensor;
    linalg::Matrices matrices;
  };

  Factoring(Workspace& workspace, const Tensor& a);

  const linalg::Factorizer* operator->() const { return factorizer_.get(); }

  Held copy(const Tensor& x) const;
  Held allocate(const Shape& shape, DType dtype) const;
  /// A copy in which matrices that are not finite are zero, since they could hang a vendor.
  Held screen(const Tensor& x);

  /// For the factorizer to write.
  int* infos();
  /// For each matrix, whether it was finite and its info is not 0.
  Tensor failed() const;
  /// NaN for the matrices that were not finite or have failed.
  void blank(const Held& result);

  /// Reads `a`, and `b` unless it is null, where they are, and runs one of Tilery's own kernels.
  void eliminate(linalg::Elimination kind, linalg::Eliminations work, const Tensor& a,
                 const Tensor* b = nullptr) const;

 private:
  Workspace& workspace_;
  std::int64_t count_;
  std::unique_ptr<linalg::Factorizer> factorizer_;
  Tensor not_finite_;
  Tensor infos_;
  const bool* blanked_ = nullptr;
};

}  // namespace tilery::ops
