// Small matrices on the GPU: a team of threads for each, and several teams in a block.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"

namespace tilery::linalg {

/// A thread for each matrix, with all of it in registers. Results leave through shared memory,
/// where they are sorted, so that neighbouring threads write neighbouring elements.
template <class E, int N, SmallForm Form, int Threads>
TILERY_SOLVER void solve_in_registers(const Batch& batch) {
  using Real = RealOf<E>;
  constexpr int vectors_pitch = Form.wants_vectors ? N * N | 1 : 1;
  __shared__ Real values[Threads][N | 1];
  __shared__ E vectors[Threads][vectors_pitch];
  const auto share = kernel::tile_at<long long>(batch.count, Threads, blockIdx.x);
  const int count = static_cast<int>(share.size);
  if (const int own = threadIdx.x; own < count) {
    Real registers[real_count(N, Parts<E>::count, Form)];
    const Workspace<E> work(registers, N, Form);
    for_each_lower(Alone{}, N, [&](int i, int j) {
      work.a(i, j) = read_input<E>(batch, share.offset + own, i, j);
    });
    solve_small<1>(Alone{}, N, work, Form, batch);
    write_report(batch, share.offset + own, work.report[0], work.report[1]);
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const int place = static_cast<int>(work.places[j]);
      values[own][place] = work.values[j];
#pragma unroll
      for (int i = 0; i < (Form.wants_vectors ? N : 0); ++i)
        vectors[own][i * N + place] = work.v(i, j);
    }
  }
  kernel::group_barrier(kernel::WorkGroup{});
  const auto copy_out = [&]<class T, int Pitch>(T(*from)[Pitch], void* to, int size) {
    T* const first = static_cast<T*>(to) + share.offset * size;
#pragma unroll
    for (int step = 0; step < size; ++step) {
      const unsigned cell = step * Threads + threadIdx.x;
      if (cell < count * size)
        first[cell] = reinterpret_cast<T*>(from)[Pitch == size ? cell : cell + cell / size];
    }
  };
  copy_out(values, batch.values, N);
  if constexpr (Form.wants_vectors) copy_out(vectors, batch.vectors, N * N);
}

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
  solve_small<1>(Team<TeamSize>{}, N, workspace(threadIdx.x / TeamSize), form, batch);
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
