#include "kernels/linalg/cpu/decomposition.h"
#include "tilery/dtype.h"

namespace tilery::linalg::TILERY_INSTRUCTION_SET {

void solve_medium(DType dtype, const Batch& batch) {
  if (dtype == float32) return solve_each<float>(batch);
  if (dtype == float64) return solve_each<double>(batch);
  if (dtype == complex64) return solve_each<Complex<float>>(batch);
  solve_each<Complex<double>>(batch);
}

}  // namespace tilery::linalg::TILERY_INSTRUCTION_SET
