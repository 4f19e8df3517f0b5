#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "tilery/tensor.h"

namespace tilery::linalg {

enum class Triangle : std::uint8_t { lower, upper };

enum class EighMethod : std::uint8_t {
  /// The fastest for the size. Eigenvalues are right to a small multiple of eps times the largest.
  automatic,
  /// For a positive definite D·A·D with a diagonal D and a well-conditioned A, every eigenvalue is
  /// right to a small multiple of eps times itself.
  jacobi,
};

/// What became of one matrix. Unless it converged, its values and vectors are all NaN.
enum class EighStatus : std::uint8_t { converged, not_finite, not_converged };

/// Both have the shape of the batch, and are computed together with the values.
struct EighReport {
  /// An `EighStatus` as uint8.
  Tensor status;
  /// int32: the sweeps of Jacobi or QL; 0 from a vendor's library.
  Tensor sweeps;
};

struct EighOptions {
  /// The other triangle, and the imaginary part of the diagonal, are ignored.
  Triangle uplo = Triangle::lower;
  EighMethod method = EighMethod::automatic;
  /// Jacobi stops once every |a[i, j]| is at most about this times sqrt|a[i, i] a[j, j]|. By
  /// default, and at least, eps. This and `max_sweeps` belong to Jacobi, so giving either selects
  /// it.
  std::optional<double> tolerance{};
  /// By default 200.
  std::optional<int> max_sweeps{};
  /// Filled in if not null.
  EighReport* report = nullptr;
};

struct EighResult {
  /// [..., n], real and ascending.
  Tensor eigenvalues;
  /// [..., n, n], with a unit vector in each column. In each vector, the first component whose
  /// magnitude is within 0.1% of the largest is real and positive.
  Tensor eigenvectors;
};

/// Decomposes each symmetric or Hermitian matrix in the last two axes of `a`. Halves are
/// computed as float32, and integers as float64.
TILERY_API EighResult eigh(const Tensor& a, const EighOptions& options = {});

/// The eigenvalues alone, without the work for the vectors.
TILERY_API Tensor eigvalsh(const Tensor& a, const EighOptions& options = {});

namespace detail {
TILERY_API EighResult eigh(const Tensor& a, const Tensor& b, const EighOptions& options,
                           bool wants_vectors);
}

/// Solves a v = w b v, with V^H b V = I. The batches broadcast. A `b` that is not positive definite
/// is a ValueError. As a template, it leaves `eigh(a, {})` to the form above.
EighResult eigh(const Tensor& a, const std::derived_from<Tensor> auto& b,
                const EighOptions& options = {}) {
  return detail::eigh(a, b, options, true);
}

Tensor eigvalsh(const Tensor& a, const std::derived_from<Tensor> auto& b,
                const EighOptions& options = {}) {
  return detail::eigh(a, b, options, false).eigenvalues;
}

}  // namespace tilery::linalg
