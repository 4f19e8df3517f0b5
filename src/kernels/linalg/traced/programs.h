#pragma once

#include "kernels/linalg/portable/factor_batch.h"
#include "scalar/program.h"
#include "tilery/dtype.h"

// The factorizations of one small matrix as scalar programs, for float32, float64, complex64 and
// complex128. Matrices go in and out row-major, each element as its parts.
namespace tilery::linalg {

struct EighRequest {
  SmallForm form;
  bool is_upper;
  double tolerance;
  int max_sweeps;
  bool wants_report;
};

/// a -> the values; the vectors, if wanted; the status and the sweeps, if wanted
scalar::Program eigh_program(DType dtype, int n, const EighRequest& request);

/// a -> R; Q, if wanted. Q has `inner` columns.
scalar::Program qr_program(DType dtype, int rows, int columns, int inner, bool wants_q);

/// a -> U, S and Vh, or S alone
scalar::Program svd_program(DType dtype, int rows, int columns, bool wants_vectors, bool is_full);

/// (a, b) -> (x, whether a is singular). With no `sides`, there is no b and x is the inverse.
scalar::Program solve_program(DType dtype, int n, int sides);

/// a -> the determinant, or its sign and its logarithm
scalar::Program determinant_program(DType dtype, int n, bool as_logarithm);

/// a -> (L, whether a is not positive definite)
scalar::Program cholesky_program(DType dtype, int n);

}  // namespace tilery::linalg
