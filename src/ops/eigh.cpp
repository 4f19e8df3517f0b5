#include "tilery/linalg.h"

#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/loans.h"
#include "graph/function.h"
#include "ops/build.h"
#include "ops/eigh_problem.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"
#include "tilery/creation.h"
#include "tilery/kernel/partition.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

using ops::EighProblem;

/// An input that is not in memory yet is computed this many bytes at a time.
constexpr std::int64_t staged_bytes = std::int64_t{32} << 20;

/// A new row-major tensor, and where a solver is to write it.
template <class T>
Tensor allocated(const Shape& shape, DType dtype, Device device, T*& pointer) {
  if (element_count(shape) == 0) return zeros(shape, {dtype, device});
  auto buffer = exec::backend_of(device).allocate(byte_count(shape, dtype));
  pointer = reinterpret_cast<T*>(buffer->data);
  return ops::make_stored(std::move(buffer), 0, dtype, shape, row_major_strides(shape));
}

void solve_stored(const Eigensolver& solver, const EighProblem& problem, const Batch& batch,
                  const graph::Stored& input) {
  runtime::read_unchanged(*input.buffer, [&] {
    exec::use_buffers(exec::backend_of(input.buffer->device), {input.buffer},
                      [&] { solver.solve(problem.reading(batch, input.first(), input.strides)); });
  });
}

bool has_reduction(const graph::NodePtr& node) {
  return std::ranges::any_of(graph::Function({&node, 1}).entries,
                             [](const graph::Function::Entry& entry) {
                               return entry.definition->as<graph::Reduce>() != nullptr;
                             });
}

/// Makes no copy of all the matrices, if their bits allow that.
void solve(const Eigensolver& solver, const EighProblem& problem, const Batch& batch,
           const Tensor& vectors) {
  const Tensor& matrices = problem.matrices;
  const graph::NodePtr& node = graph::Handle::node(matrices);
  const graph::DefinitionPtr definition = node->definition();
  if (const auto* stored = definition->as<graph::Stored>()) {
    return solve_stored(solver, problem, batch, *stored);
  }
  if (batch.vectors != nullptr && !solver.is_dense()) {
    const auto in_place = exec::stored(graph::Handle::node(reshape(vectors, matrices.shape())));
    exec::write(node, in_place);
    return solve_stored(solver, problem, batch, in_place);
  }
  // A slice of a reduction may be summed in another order than the whole.
  if (has_reduction(node)) return solve_stored(solver, problem, batch, exec::copy_of(node));
  const std::int64_t count = batch.count;
  const auto most = ceil_div(staged_bytes, byte_count({batch.n, batch.n}, matrices.dtype()));
  for (std::int64_t i = 0; i < kernel::tile_count(count, most); ++i) {
    const auto [first, size] = kernel::tile_at(count, most, i);
    solve_stored(solver, problem, part_of(batch, matrices.dtype(), first, size),
                 exec::copy_of(graph::Handle::node(matrices[Slice{first, first + size}])));
  }
}

EighResult decompose_streaming(exec::Scope& scope, const EighProblem& problem, const Shape& shape,
                               bool wants_vectors, EighReport* report) {
  const DType real = real_dtype(problem.dtype);
  const exec::Home values = scope.allocate(byte_count(problem.values_shape, real));
  const exec::Home vectors =
      wants_vectors ? scope.allocate(byte_count(shape, problem.dtype)) : exec::Home();
  ops::stream_eigh(scope, problem, values, vectors, report);
  const auto tensor = [](const exec::Home& home, DType dtype, const Shape& extents) {
    return home.buffer
               ? ops::make_stored(home.buffer, 0, dtype, extents, row_major_strides(extents))
               : Tensor();
  };
  return {tensor(values, real, problem.values_shape), tensor(vectors, problem.dtype, shape)};
}

EighResult decompose(std::string_view operation, const Tensor& a, const EighOptions& options,
                     bool wants_vectors) {
  const EighProblem problem(operation, a, options);
  const Device device = a.device();
  if (const auto scope = exec::Scope::current(device); scope && a.size() > 0) {
    return decompose_streaming(*scope, problem, a.shape(), wants_vectors, options.report);
  }

  Batch batch = problem.batch;
  EighResult result;
  result.eigenvalues =
      allocated(problem.values_shape, real_dtype(problem.dtype), device, batch.values);
  if (wants_vectors)
    result.eigenvectors = allocated(a.shape(), problem.dtype, device, batch.vectors);
  EighReport report;
  if (options.report != nullptr && a.size() == 0) {
    report = {zeros(problem.batch_shape, {uint8, device}),
              zeros(problem.batch_shape, {int32, device})};
  } else if (options.report != nullptr) {
    report = {allocated(problem.batch_shape, uint8, device, batch.status),
              allocated(problem.batch_shape, int32, device, batch.sweeps)};
  }
  if (a.size() > 0) {
    const runtime::Work work;
    const Eigensolver solver(exec::backend_of(device), device, problem.dtype, batch.n,
                             problem.by_jacobi);
    solve(solver, problem, batch, result.eigenvectors);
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
