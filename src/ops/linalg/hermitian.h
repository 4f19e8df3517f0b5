#pragma once

#include "tilery/linalg.h"

// Small steps with batches of matrices, which fuse.
namespace tilery::ops {

/// Of vectors in the last axis.
Tensor as_row(const Tensor& x);
Tensor as_column(const Tensor& x);
Tensor diagonal_matrix(const Tensor& x);

/// The bool identity, as large as a matrix of `a`.
Tensor diagonal_mask(const Tensor& a);

/// The Hermitian matrices that have this triangle.
Tensor mirrored(const Tensor& a, linalg::Triangle uplo = linalg::Triangle::lower);
Tensor hermitian_part(const Tensor& a);

/// V^H a V, and V a V^H.
Tensor into_basis(const Tensor& v, const Tensor& a);
Tensor out_of_basis(const Tensor& v, const Tensor& a);

/// Of each column of `x`, the element in the row that the phase rule picks in `v`. [..., 1, n]
Tensor at_phase_pivots(const Tensor& v, const Tensor& x);

/// The part of `x` that is not real.
Tensor imaginary_part(const Tensor& x);

}  // namespace tilery::ops
