#pragma once

#include "kernels/linalg/portable/factor_batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// `Factorizer::factor_in_lanes`, on all threads.
void factor_on_cpu(DType dtype, FactorForm form, const FactorBatch& batch);

}  // namespace tilery::linalg
