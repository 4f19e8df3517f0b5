// QR and SVD of small matrices on the GPU: a team of threads for each, and several in a block.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"
#include "kernels/linalg/portable/factors.h"

namespace tilery::linalg {

/// Calls `visit(cell, matrix, i, j)` for a thread's share of `count` row-major matrices.
template <int Rows, int Columns, int Threads, class Visit>
TILERY_SOLVER void for_each_block_cell(int count, Visit visit) {
  if constexpr (Rows * Columns > 0) {
#pragma unroll 8
    for (unsigned cell = threadIdx.x; cell < count * Rows * Columns; cell += Threads) {
      visit(cell, cell / (Rows * Columns), cell / Columns % Rows, cell % Columns);
    }
  }
}

/// Matrices come and go through shared memory, `Pitch` elements apart, so that neighbouring threads
/// touch neighbouring elements.
template <class E, FactorForm Form, int TeamSize, int Teams, int Pitch>
TILERY_SOLVER void factor_in_block(const FactorBatch& batch) {
  constexpr int threads = TeamSize * Teams;
  extern __shared__ double memory[];
  const auto space = [&](int team) {
    return FactorSpace<E>(reinterpret_cast<E*>(memory) + team * Pitch, Form);
  };
  const auto share = kernel::tile_at<long long>(batch.count, Teams, blockIdx.x);
  const int count = static_cast<int>(share.size);

  for_each_block_cell<Form.rows, Form.columns, threads>(Teams, [&](int, int team, int i, int j) {
    // Spare teams repeat a matrix, since their warp cannot go on without them.
    space(team).left(i, j) = read_input<E>(batch, share.offset + min(team, count - 1), i, j);
  });
  kernel::group_barrier(kernel::WorkGroup{});
  factor_small(Team<TeamSize>{}, Form, space(threadIdx.x / TeamSize));
  kernel::group_barrier(kernel::WorkGroup{});

  E* const left = static_cast<E*>(batch.left) + share.offset * Form.rows * Form.left_columns;
  for_each_block_cell<Form.rows, Form.left_columns, threads>(
      count, [&](int cell, int team, int i, int j) { left[cell] = space(team).left(i, j); });
  E* const right = static_cast<E*>(batch.right) + share.offset * Form.right_rows() * Form.columns;
  for_each_block_cell<Form.right_rows(), Form.columns, threads>(
      count, [&](int cell, int team, int i, int j) { right[cell] = space(team).right(i, j); });
  if constexpr (Form.is_svd) {
    auto* const values = static_cast<RealOf<E>*>(batch.values) + share.offset * Form.columns;
    for_each_block_cell<1, Form.columns, threads>(
        count, [&](int cell, int team, int, int j) { values[cell] = real(space(team).values[j]); });
  }
}

}  // namespace tilery::linalg
