// Small matrices on the GPU: a team of threads for each, and several teams in a block.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"

namespace tilery::linalg {

/// A block copies its `Teams` matrices in and their results out together, so that neighbouring
/// threads touch neighbouring memory. Workspaces are `Pitch` reals apart.
template <class E, int N, bool WantsVectors, int TeamSize, int Teams, int Pitch>
TILERY_SOLVER void solve_by_jacobi(const Batch& batch) {
  using Real = RealOf<E>;
  constexpr SmallForm form{true, WantsVectors};
  constexpr int threads = TeamSize * Teams;
  const auto workspace = [&](int team) {
    return Workspace<E>(shared_memory<Real>() + team * Pitch, N, form);
  };
  const auto share = kernel::tile_at<long long>(batch.count, Teams, blockIdx.x);
  const int count = static_cast<int>(share.size);

#pragma unroll 4
  for (unsigned cell = threadIdx.x; cell < Teams * N * N; cell += threads) {
    const int team = cell / (N * N);
    const int i = cell / N % N;
    const int j = cell % N;
    // Spare teams repeat a matrix, since their warp cannot go on without them.
    if (j <= i)
      workspace(team).a(i, j) = read_input<E>(batch, share.offset + min(team, count - 1), i, j);
  }
  kernel::group_barrier(kernel::WorkGroup{});
  solve_small<1>(Team<TeamSize>{}, N, workspace(threadIdx.x / TeamSize), form, batch.tolerance,
                 batch.max_sweeps);
  kernel::group_barrier(kernel::WorkGroup{});

  Real* const values = static_cast<Real*>(batch.values) + share.offset * N;
  for (unsigned cell = threadIdx.x; cell < count * N; cell += threads) {
    const auto work = workspace(cell / N);
    values[cell - cell % N + static_cast<int>(work.places[cell % N])] = work.values[cell % N];
  }
  if (threadIdx.x < count) {
    const auto work = workspace(threadIdx.x);
    write_report(batch, share.offset + threadIdx.x, work.report[0], work.report[1]);
  }
  if constexpr (WantsVectors) {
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
