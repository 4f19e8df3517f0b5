#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// Eigenvalues or singular values, in *clusters* of those that their solver cannot tell apart.
/// There a derivative may not exist. A rule leaves out what would be infinite, and passes its
/// tangents through here, which gives NaN for exactly those uses that have none.
class Spectrum {
 public:
  enum class Kind : std::uint8_t {
    eigenvalues,
    /// They descend, and have a kink at 0.
    singular_values,
    /// Likewise, but a lone 0 may turn negative.
    signed_singular_values,
  };

  /// Each value is right to a few eps of its `scale`. `vectors` are the other results of its call.
  Spectrum(Kind kind, Tensor values, const Tensor& scales, Tensors vectors);

  /// The gap up to which values are one cluster, as a share of their scale.
  static double accuracy(const Tensor& values);

  /// [..., n, n]: 1 / (w[j] - w[i]), and 0 within a cluster.
  Tensor inverse_gaps() const;
  /// These two are [..., n].
  const Tensor& is_repeated() const { return is_repeated_; }
  Tensor is_at_kink() const;

  /// For a tangent that will be transposed. A cotangent must agree within each cluster.
  Tensor of_values(const Tensor& tangent) const;
  /// For any other. A cluster parts as the eigenvalues of its block of `change` do, which is
  /// Hermitian, and in the basis of the vectors.
  Tensor one_sided(const Tensor& change) const;
  /// `is_arbitrary` marks the columns that have no derivative.
  Tensor of_vectors(const Tensor& tangent, const Tensor& is_arbitrary) const;

 private:
  Kind kind_;
  Tensor values_;
  Tensors vectors_;
  /// Equal within each cluster.
  Tensor tied_;
  Tensor is_repeated_;
};

/// `x`, but NaN where `is_undefined`, as are its derivatives.
Tensor spoiled(const Tensor& x, const Tensor& is_undefined);

}  // namespace tilery::ops
