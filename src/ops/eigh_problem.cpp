#include "ops/eigh_problem.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using linalg::EighOptions;

/// About 10 are usual. Strongly graded indefinite matrices take 50.
constexpr int default_max_sweeps = 200;
/// Kernels count rows, and the crossings of a matrix, in 32 bits.
constexpr std::int64_t max_size = 1 << 19;

void check_arguments(std::string_view operation, const Tensor& a, const EighOptions& options) {
  MatrixBatch::square(operation, a);
  const Shape& shape = a.shape();
  if (shape.back() > max_size) {
    fail<ShapeError>("{}: n is limited to {}, and the shape is {}", operation, max_size,
                     to_string(shape));
  }
  if (const double tolerance = options.tolerance.value_or(0); !(tolerance >= 0 && tolerance < 1)) {
    fail<ValueError>("{}: the tolerance {} is not in [0, 1)", operation, tolerance);
  }
  if (const int sweeps = options.max_sweeps.value_or(0); sweeps < 0) {
    fail<ValueError>("{}: max_sweeps is {}, which is negative", operation, sweeps);
  }
}

}  // namespace

EighProblem::EighProblem(std::string_view operation, const Tensor& a, const EighOptions& options)
    : dtype(factored_dtype(a.dtype())),
      by_jacobi(options.method == linalg::EighMethod::jacobi || options.tolerance ||
                options.max_sweeps),
      is_upper(options.uplo == linalg::Triangle::upper) {
  check_arguments(operation, a, options);
  values_shape.assign(a.shape().begin(), a.shape().end() - 1);
  batch_shape.assign(a.shape().begin(), a.shape().end() - 2);
  const double eps = finfo(dtype).eps;
  batch.count = element_count(batch_shape);
  batch.n = static_cast<int>(a.shape().back());
  batch.max_sweeps = options.max_sweeps.value_or(default_max_sweeps);
  batch.tolerance = std::max(options.tolerance.value_or(eps), eps);
  matrices = reshape(astype(a, dtype), {batch.count, batch.n, batch.n});
}

linalg::Batch EighProblem::reading(linalg::Batch batch, const void* first,
                                   std::span<const std::int64_t> strides) const {
  // The upper triangle is the conjugate of the lower triangle of the transpose.
  batch.input = first;
  batch.matrix_stride = strides[0];
  batch.row_stride = strides[is_upper ? 2 : 1];
  batch.column_stride = strides[is_upper ? 1 : 2];
  batch.imaginary_sign = is_upper ? -1 : 1;
  return batch;
}

}  // namespace tilery::ops
