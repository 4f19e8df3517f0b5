#include "tilery/linalg.h"

#include <algorithm>
#include <limits>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/loans.h"
#include "linalg/eigh.h"
#include "ops/build.h"
#include "runtime/supervision.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/kernel/partition.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

/// About 10 are usual. Strongly graded indefinite matrices take 50.
constexpr int default_max_sweeps = 200;
/// Kernels count rows, and the tiles of a matrix, in 32 bits.
constexpr std::int64_t max_size = 1 << 19;
/// An input that is not in memory yet is computed this many bytes at a time.
constexpr std::int64_t staged_bytes = std::int64_t{32} << 20;

DType working_dtype(DType dtype) {
  if (is_half(dtype)) return float32;
  return kind_of(dtype) < Kind::real ? float64 : dtype;
}

void check_arguments(std::string_view operation, const Tensor& a, const EighOptions& options) {
  const Shape& shape = a.shape();
  if (a.ndim() < 2 || shape.back() != shape[a.ndim() - 2]) {
    fail<ShapeError>("{}: the last two axes of shape {} are not a square matrix", operation,
                     to_string(shape));
  }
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

/// A new row-major tensor, and where a solver is to write it.
template <class T>
Tensor allocated(const Shape& shape, DType dtype, Device device, T*& pointer) {
  if (element_count(shape) == 0) return zeros(shape, {dtype, device});
  auto buffer = exec::backend_of(device).allocate(byte_count(shape, dtype));
  pointer = reinterpret_cast<T*>(buffer->data);
  return ops::make_stored(std::move(buffer), 0, dtype, shape, row_major_strides(shape));
}

void solve_stored(const Eigensolver& solver, Batch batch, const graph::Stored& input,
                  Triangle uplo) {
  // The upper triangle is the conjugate of the lower triangle of the transpose.
  const bool is_upper = uplo == Triangle::upper;
  batch.input = input.first();
  batch.matrix_stride = input.strides[0];
  batch.row_stride = input.strides[is_upper ? 2 : 1];
  batch.column_stride = input.strides[is_upper ? 1 : 2];
  batch.imaginary_sign = is_upper ? -1 : 1;
  exec::use_buffers(exec::backend_of(input.buffer->device), {input.buffer},
                    [&] { solver.solve(batch); });
}

/// `matrices` has rank 3. Whatever it is, no copy of all of it is made.
void solve(const Eigensolver& solver, const Batch& batch, const Tensor& matrices,
           const Tensor& vectors, Triangle uplo) {
  const graph::NodePtr& node = graph::Handle::node(matrices);
  const graph::DefinitionPtr definition = node->definition();
  if (const auto* stored = definition->as<graph::Stored>()) {
    return solve_stored(solver, batch, *stored, uplo);
  }
  if (batch.vectors != nullptr && !solver.is_dense()) {
    const auto in_place = exec::stored(graph::Handle::node(reshape(vectors, matrices.shape())));
    exec::write(node, in_place);
    return solve_stored(solver, batch, in_place, uplo);
  }
  const std::int64_t count = batch.count;
  const auto most = ceil_div(staged_bytes, byte_count({batch.n, batch.n}, matrices.dtype()));
  for (std::int64_t i = 0; i < kernel::tile_count(count, most); ++i) {
    const auto [first, size] = kernel::tile_at(count, most, i);
    solve_stored(solver, part_of(batch, matrices.dtype(), first, size),
                 exec::copy_of(graph::Handle::node(matrices[Slice{first, first + size}])), uplo);
  }
}

EighResult decompose(std::string_view operation, const Tensor& a, const EighOptions& options,
                     bool wants_vectors) {
  check_arguments(operation, a, options);
  const DType dtype = working_dtype(a.dtype());
  const Device device = a.device();
  const Shape values_shape(a.shape().begin(), a.shape().end() - 1);
  const Shape batch_shape(a.shape().begin(), a.shape().end() - 2);
  const double eps = real_dtype(dtype) == float32 ? std::numeric_limits<float>::epsilon()
                                                  : std::numeric_limits<double>::epsilon();
  Batch batch{};
  batch.count = element_count(batch_shape);
  batch.n = static_cast<int>(a.shape().back());
  batch.max_sweeps = options.max_sweeps.value_or(default_max_sweeps);
  batch.tolerance = std::max(options.tolerance.value_or(eps), eps);

  EighResult result;
  result.eigenvalues = allocated(values_shape, real_dtype(dtype), device, batch.values);
  if (wants_vectors) result.eigenvectors = allocated(a.shape(), dtype, device, batch.vectors);
  EighReport report;
  if (options.report != nullptr && a.size() == 0) {
    report = {zeros(batch_shape, {uint8, device}), zeros(batch_shape, {int32, device})};
  } else if (options.report != nullptr) {
    report = {allocated(batch_shape, uint8, device, batch.status),
              allocated(batch_shape, int32, device, batch.sweeps)};
  }
  if (a.size() > 0) {
    const bool by_jacobi =
        options.method == EighMethod::jacobi || options.tolerance || options.max_sweeps;
    const Tensor matrices = reshape(astype(a, dtype), {batch.count, batch.n, batch.n});
    const runtime::Work work;
    const Eigensolver solver(exec::backend_of(device), device, dtype, batch.n, by_jacobi);
    solve(solver, batch, matrices, result.eigenvectors, options.uplo);
    if (wants_vectors && solver.is_dense())
      result.eigenvectors = matrix_transpose(result.eigenvectors);
  }
  if (options.report != nullptr) *options.report = std::move(report);
  return result;
}

}  // namespace

EighResult eigh(const Tensor& a, const EighOptions& options) {
  return decompose("eigh", a, options, true);
}

Tensor eigvalsh(const Tensor& a, const EighOptions& options) {
  return decompose("eigvalsh", a, options, false).eigenvalues;
}

}  // namespace tilery::linalg
