#pragma once

#include "kernels/linalg/portable/matrices.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// `Factorizer::eliminate`, on all threads.
void eliminate_on_cpu(Elimination kind, DType dtype, Eliminations work);

}  // namespace tilery::linalg
