#pragma once

#include "tilery/tensor.h"

// Factorizations of each matrix in the last two axes. Halves are computed as float32, and integers
// as float64. A matrix that holds NaN or infinity gives NaN, and leaves the others alone.
namespace tilery::linalg {

struct CholeskyOptions {
  /// Reads the upper triangle, and gives U with a = U^H U.
  bool upper = false;
  /// Computes at the call, and throws a ValueError that names the first matrix that is not
  /// positive definite. Otherwise the result is pending, and NaN for such a matrix.
  bool check = true;
};

/// L with a = L L^H, from the lower triangle of `a`.
TILERY_API Tensor cholesky(const Tensor& a, const CholeskyOptions& options = {});

struct QrOptions {
  /// Q is square. Otherwise it has min(m, n) columns.
  bool complete = false;
};

struct QrResult {
  /// With orthonormal columns.
  Tensor q;
  /// Upper triangular, with a real diagonal.
  Tensor r;
};

TILERY_API QrResult qr(const Tensor& a, const QrOptions& options = {});

struct SvdOptions {
  /// U and Vh are square. Otherwise they have min(m, n) columns and rows.
  bool full_matrices = true;
};

struct SvdResult {
  Tensor u;
  /// [..., min(m, n)], real and descending.
  Tensor s;
  Tensor vh;
};

/// a = U diag(s) Vh.
TILERY_API SvdResult svd(const Tensor& a, const SvdOptions& options = {});
/// The singular values alone, without the work for the vectors.
TILERY_API Tensor svdvals(const Tensor& a);

struct HessenbergResult {
  /// Zero below its first subdiagonal.
  Tensor h;
  /// Unitary. It costs nothing until it is needed.
  Tensor q;
};

/// a = Q H Q^H.
TILERY_API HessenbergResult hessenberg(const Tensor& a);

}  // namespace tilery::linalg
