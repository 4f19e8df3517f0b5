// Small matrices on the GPU: a team of threads for each, and several teams in a block.
#pragma once

#include "linalg/gpu/solvers.cuh"

namespace tilery::linalg {

/// One thread, with all in registers between a copy from `shared` and one back.
template <class E, int N, SmallForm Form>
TILERY_SOLVER void solve_in_registers(const Workspace<E>& shared, const Batch& batch) {
  RealOf<E> registers[real_count(N, Parts<E>::count, Form)];
  const Workspace<E> own(registers, N, Form);
  for_each_cell(Alone{}, N * N, N, [&](int i, int j) {
    if (j <= i) own.a(i, j) = shared.a(i, j);
  });
  solve_small<1>(Alone{}, N, own, Form, batch);
  for_each_cell(Alone{}, N * N, N, [&](int i, int j) {
    if (Form.wants_vectors) shared.v(i, j) = own.v(i, j);
    if (i > 0) return;
    shared.values[j] = own.values[j];
    shared.places[j] = own.places[j];
  });
  shared.report[0] = own.report[0];
  shared.report[1] = own.report[1];
}

/// A block copies its `Teams` matrices in and their results out together, so that neighbouring
/// threads touch neighbouring memory. Workspaces are `Pitch` reals apart.
template <class E, int N, SmallForm Form, int TeamSize, int Teams, int Rows, int Pitch>
TILERY_SOLVER void solve_block(const Batch& batch) {
  using Real = RealOf<E>;
  constexpr int threads = TeamSize * Teams;
  extern __shared__ double memory[];
  const auto workspace = [&](int team) {
    return Workspace<E>(reinterpret_cast<Real*>(memory) + team * Pitch, N, Form);
  };
  const auto share = kernel::tile_at<long long>(batch.count, Teams, blockIdx.x);
  const int count = static_cast<int>(share.size);

#pragma unroll 4
  for (unsigned cell = threadIdx.x; cell < count * N * N; cell += threads) {
    const int team = cell / (N * N);
    const int i = cell / N % N;
    const int j = cell % N;
    if (j <= i) workspace(team).a(i, j) = read_input<E>(batch, share.offset + team, i, j);
  }
  __syncthreads();
  if (const int team = threadIdx.x / TeamSize; team < count) {
    if constexpr (IN_REGISTERS) {
      solve_in_registers<E, N, Form>(workspace(team), batch);
    } else {
      solve_small<Rows>(Team<TeamSize>{}, N, workspace(team), Form, batch);
    }
  }
  __syncthreads();

  Real* const values = static_cast<Real*>(batch.values) + share.offset * N;
  for (unsigned cell = threadIdx.x; cell < count * N; cell += threads) {
    const auto work = workspace(cell / N);
    values[cell - cell % N + static_cast<int>(work.places[cell % N])] = work.values[cell % N];
  }
  if (threadIdx.x < count) {
    const auto work = workspace(threadIdx.x);
    write_report(batch, share.offset + threadIdx.x, work.report[0], work.report[1]);
  }
  if constexpr (Form.wants_vectors) {
    E* const vectors = static_cast<E*>(batch.vectors) + share.offset * N * N;
#pragma unroll 4
    for (unsigned cell = threadIdx.x; cell < count * N * N; cell += threads) {
      const auto work = workspace(cell / (N * N));
      const int j = cell % N;
      vectors[cell - j + static_cast<int>(work.places[j])] = work.v(cell / N % N, j);
    }
  }
}

}  // namespace tilery::linalg
