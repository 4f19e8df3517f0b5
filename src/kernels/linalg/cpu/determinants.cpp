#include "kernels/linalg/cpu/routines.h"
#include "kernels/linalg/portable/determinant.h"

namespace tilery::linalg {

void multiply_pivots_on_cpu(DType dtype, const Pivots& work) {
  using plain::Complex, plain::multiply_pivots;
  const auto multiply = dtype == float32     ? multiply_pivots<float>
                        : dtype == float64   ? multiply_pivots<double>
                        : dtype == complex64 ? multiply_pivots<Complex<float>>
                                             : multiply_pivots<Complex<double>>;
  plain::for_each_run(work.lu.count, 1, work.lu.rows,
                      [&](std::int64_t matrix, int) { multiply(work, matrix); });
}

}  // namespace tilery::linalg
