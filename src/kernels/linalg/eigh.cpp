#include "kernels/linalg/eigh.h"

#include <algorithm>
#include <vector>

#include "core/checked.h"
#include "core/dtype.h"
#include "runtime/supervision.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

template <class T>
T* advanced(T* pointer, std::int64_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return pointer == nullptr ? nullptr
                            : reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + bytes);
}

}  // namespace

Batch part_of(Batch batch, DType dtype, std::int64_t first, std::int64_t count) {
  batch.count = count;
  batch.input = advanced(batch.input, first * batch.matrix_stride * itemsize(dtype));
  batch.values = advanced(batch.values, first * batch.n * itemsize(real_dtype(dtype)));
  batch.vectors = advanced(batch.vectors, first * batch.n * batch.n * itemsize(dtype));
  batch.status = advanced(batch.status, first);
  batch.sweeps = advanced(batch.sweeps, first * itemsize(int32));
  return batch;
}

Eigensolver::Eigensolver(const runtime::Backend& backend, std::unique_ptr<Solver> solver,
                         DType dtype, int n, bool by_jacobi)
    : backend_(backend),
      dtype_(dtype),
      solver_(std::move(solver)),
      by_jacobi_(by_jacobi),
      is_dense_(n > (by_jacobi_ ? pair_size : solver_->max_own())) {}

std::int64_t Eigensolver::working_bytes_each(int n, bool wants_vectors) const {
  if (!is_dense_) return solver_->working_bytes_each(n, {by_jacobi_, wants_vectors});
  // Copies of the input and the vectors, and a vendor's workspace.
  return std::int64_t{wants_vectors ? 6 : 3} * n * n * itemsize(dtype_);
}

void Eigensolver::solve(const Batch& batch) const {
  if (!is_dense_) return solver_->solve_small(batch, {by_jacobi_, batch.vectors != nullptr});
  const std::int64_t count = batch.count;
  const auto most =
      ceil_div(solver_->chunk_bytes(), std::int64_t{batch.n} * batch.n * itemsize(dtype_));
  const auto chunks = kernel::tile_count(count, most);
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
    runtime::allow_interruption();
    const auto [first, size] = kernel::partition(count, chunks, chunk);
    solve_dense(part_of(batch, dtype_, first, size), by_jacobi_, nullptr);
  }
}

void Eigensolver::solve_dense(const Batch& batch, bool by_jacobi, int* wanted) const {
  std::vector<runtime::BufferPtr> held;
  const auto for_each_matrix = [&](std::int64_t bytes) -> void* {
    return held.emplace_back(backend_.allocate(checked_mul(batch.count, bytes)))->data;
  };
  const std::int64_t n = batch.n;
  const auto matrix_bytes = n * n * itemsize(dtype_);
  const bool wants_vectors = batch.vectors != nullptr;
  Dense work{};
  work.batch = batch;
  work.wanted = wanted;
  work.pairs = by_jacobi ? kernel::tile_count(batch.n, pair_size) : 1;
  const auto flag_bytes = std::int64_t{work.pairs} * itemsize(int32);
  work.scales = static_cast<double*>(for_each_matrix(itemsize(float64)));
  work.unsettled = static_cast<int*>(for_each_matrix(flag_bytes));
  work.a = for_each_matrix(matrix_bytes);
  if (by_jacobi) {
    work.v = wants_vectors ? for_each_matrix(matrix_bytes) : nullptr;
    work.turns =
        for_each_matrix(std::int64_t{work.pairs} * pair_size * pair_size * itemsize(dtype_));
    work.is_turned = static_cast<int*>(for_each_matrix(flag_bytes));
  } else {
    work.v = wants_vectors ? work.a : nullptr;
    work.vendor_values = for_each_matrix(n * itemsize(real_dtype(dtype_)));
    work.is_sorted = solver_->trusts_vendor() ? 1 : 0;
  }
  solver_->prepare(work);
  if (by_jacobi) {
    run_jacobi(work);
  } else {
    solver_->call_vendor(work);
  }
  solver_->finish(work);
  if (by_jacobi || !wants_vectors || solver_->trusts_vendor()) return;
  work.wanted = static_cast<int*>(for_each_matrix(flag_bytes));
  solver_->find_unsound(work);
  if (largest(work.wanted, batch.count) != 0) solve_dense(batch, true, work.wanted);
}

int Eigensolver::largest(const int* flags, std::int64_t count) const {
  std::vector<int> copy(count);
  backend_.download(copy.data(), flags, count * itemsize(int32));
  return std::ranges::max(copy);
}

void Eigensolver::run_jacobi(Dense& work) const {
  for (work.sweep = 0;; ++work.sweep) {
    for (work.round = 0; work.round < 2 * work.pairs - 1; ++work.round) {
      runtime::allow_interruption();
      solver_->jacobi_round(work);
    }
    if (work.sweep == work.batch.max_sweeps ||
        largest(work.unsettled, work.batch.count * work.pairs) <= work.sweep)
      return;
  }
}

}  // namespace tilery::linalg
