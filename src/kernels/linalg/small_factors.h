#pragma once

#include "kernels/linalg/portable/factor_batch.h"
#include "tilery/dtype.h"

// QR and SVD of a batch of small matrices of float32, float64, complex64 or complex128.
namespace tilery::linalg {

/// The most rows or columns. Scales and shared memory are chosen for it.
inline constexpr int max_factored_side = 32;

void factor_on_cpu(DType dtype, FactorForm form, const FactorBatch& batch);
void factor_on_gpu(int index, DType dtype, FactorForm form, const FactorBatch& batch);

}  // namespace tilery::linalg
