#pragma once

#include <memory>
#include <optional>

#include "kernels/linalg/factorizer.h"
#include "ops/call.h"
#include "ops/scaling.h"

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
  /// Whether all that `screen` saw was ordinary, so that nothing needs a scale.
  bool is_ordinary() const { return is_ordinary_; }
  /// What takes the largest elements of a screened tensor along `axes` to the ordinary numbers.
  Scaling scaling_along(const Held& held, const Axes& axes) const;
  /// `held` after `scaling.apply`, or after `scaling.undo`. It is copied only if it changes.
  Held scaled(const Held& held, const Scaling& scaling) const;
  Held unscaled(const Held& held, const Scaling& scaling) const;

  /// For the factorizer to write.
  int* infos();
  /// For a failure that the factorizer does not report.
  void fail_where(const Tensor& has_failed);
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
  bool is_ordinary_ = true;
  Tensor not_finite_;
  std::optional<Tensor> infos_;
  const bool* blanked_ = nullptr;
};

}  // namespace tilery::ops
