#include "ops/linalg/small.h"

#include <algorithm>

#include "core/dtype.h"
#include "kernels/library.h"

namespace tilery::ops {
namespace {

/// On any device.
constexpr std::int64_t max_small_svd_side = 4;

}  // namespace

bool is_small_eigh(Device device, DType dtype, std::int64_t n, bool by_jacobi) {
  const auto& limits = kernels::library_of(device).preferences.small_matrices;
  const int place = (kind_of(dtype) == Kind::complex ? 2 : 0) + (real_dtype(dtype) == float64);
  return n <= (by_jacobi ? limits.max_jacobi : limits.max_eigh).at(place);
}

bool is_small_factoring(Device device, DType dtype, std::int64_t rows, std::int64_t columns,
                        std::int64_t left_columns, bool is_svd) {
  const std::int64_t longer = std::max(rows, columns);
  if (longer <= (is_svd ? max_small_svd_side : max_small_side)) return true;
  if (is_svd && rows < columns) std::swap(rows, columns);
  const auto& limits = kernels::library_of(device).preferences.small_matrices;
  if (longer > linalg::max_factored_side || (is_svd && columns > limits.max_singular_values))
    return false;
  const linalg::FactorForm form{static_cast<int>(rows), static_cast<int>(columns),
                                static_cast<int>(left_columns), is_svd};
  const int cells = form.rows * form.left_width() + form.right_rows() * form.columns;
  return cells * itemsize(dtype) <= limits.max_factor_bytes;
}

}  // namespace tilery::ops
