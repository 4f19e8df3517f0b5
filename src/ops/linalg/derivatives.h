#pragma once

#include "ops/transforms/rules.h"
#include "tilery/decompositions.h"
#include "tilery/linalg.h"

// The tangents of the factorizations' results, where the matrices `a` move along `change`.
namespace tilery::ops {

/// Of the values and the vectors. `a` and `change` are whole Hermitian matrices.
Tensors eigh_tangents(const Tensor& a, const linalg::EighResult& factors, const Tensor& change,
                      bool by_jacobi, bool wants_vectors);

/// Of U, S and Vh, or of S alone.
Tensors svd_tangents(const linalg::SvdResult& factors, const Tensor& change, bool wants_vectors);

/// Of R and Q.
Tensors qr_tangents(const linalg::QrResult& factors, const Tensor& change);

/// Of H and Q.
Tensors hessenberg_tangents(const linalg::HessenbergResult& factors, const Tensor& change);

/// It reads the lower triangle of `change`.
Tensor cholesky_tangent(const Tensor& factor, const Tensor& change);

/// Of the pseudoinverse `x`, if the rank stays as it is.
Tensor pinv_tangent(const Tensor& a, const Tensor& x, const Tensor& change);

/// The derivative of each determinant by each element, at singular matrices too.
Tensor cofactors(const Tensor& a, const Tensor& determinants);

/// Ones, whose derivative with respect to `x` is an error: that of `operation` would be its third.
Tensor last_order(std::string_view operation, const Tensor& x);

}  // namespace tilery::ops
