#pragma once

#include "kernels/linalg/portable/batch.h"
#include "kernels/linalg/portable/factor_batch.h"
#include "kernels/linalg/portable/matrices.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// `Factorizer::determinants`, on all threads.
void multiply_pivots_on_cpu(DType dtype, const Pivots& work);

/// `Factorizer::factor_in_lanes`, on all threads.
void factor_on_cpu(DType dtype, FactorForm form, const FactorBatch& batch);

/// Householder reduction, then divide and conquer, with a matrix on each core. Needs n above 16.
void solve_medium_on_cpu(DType dtype, const Batch& batch);

/// Divide and conquer by OpenBLAS, which is loaded on first use, on all threads.
void call_lapack(const Dense& work, DType dtype);

}  // namespace tilery::linalg
