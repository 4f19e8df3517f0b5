// Large matrices on the GPU. Each function is a kernel, for blocks of `Threads`.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"

namespace tilery::linalg {

/// A block for each matrix.
template <class E, int Threads>
TILERY_SOLVER void prepare(const Dense& work) {
  prepare_dense<E>(Team<Threads>{}, work, blockIdx.x);
}

/// A warp for each column.
template <class E, int Threads>
TILERY_SOLVER void finish(const Dense& work) {
  const int n = work.batch.n;
  const long long column = static_cast<long long>(blockIdx.x) * (Threads / 32) + threadIdx.x / 32;
  if (column < work.batch.count * n) finish_dense<E>(Team<32>{}, work, column / n, column % n);
}

/// A block for each matrix. For x of random signs, |V^H V x - x|^2 averages |V^H V - I|^2, and
/// costs two passes over V and no product of matrices. `work.a` is scratch by now.
template <class E, int Threads>
TILERY_SOLVER void find_unsound(const Dense& work) {
  using Real = RealOf<E>;
  constexpr int probes = 8;
  const int n = work.batch.n;
  const auto v = dense_matrix<E>(work.batch.vectors, n, blockIdx.x);
  E* const images = dense_matrix<E>(work.a, n, blockIdx.x).data;
  const auto sign = [](unsigned row, int probe) {
    const unsigned mixed = (row + 1) * 0x9e3779b9U;
    return Real(((mixed ^ mixed >> 15) * 0x85ebca6bU >> (31 - probe) & 1) != 0 ? 1 : -1);
  };
  // Sums `add_term(k, probe, sum)` over k for each probe, and hands the sums to `use`.
  const auto for_each_probe = [&](auto add_term, auto use) {
    E sums[probes];
#pragma unroll
    for (int p = 0; p < probes; ++p) sums[p] = element<E>(Real(0));
#pragma unroll 8
    for (int k = 0; k < n; ++k) {
#pragma unroll
      for (int p = 0; p < probes; ++p) sums[p] = add_term(k, p, sums[p]);
    }
#pragma unroll
    for (int p = 0; p < probes; ++p) use(p, sums[p]);
  };
  for (int i = threadIdx.x; i < n; i += Threads) {
    for_each_probe([&](int j, int p, E sum) { return add_scaled(v(i, j), sign(j, p), sum); },
                   [&](int p, E sum) { images[i * probes + p] = sum; });
  }
  kernel::group_barrier(kernel::WorkGroup{});
  Real squares(0);
  for (int j = threadIdx.x; j < n; j += Threads) {
    for_each_probe([&](int i, int p,
                       E sum) { return add_product(conj(v(i, j)), images[i * probes + p], sum); },
                   [&](int p, E sum) {
                     const E error = element<E>(real(sum) - sign(j, p), imag(sum));
                     squares = add_dot(error, error, squares);
                   });
  }
  // Half of the bound that Tilery keeps leaves room for the estimate's own scatter.
  const Real limit = 2 * n * Traits<Real>::eps;
  squares = Team<Threads>{}.sum(squares);
  const bool is_sound = squares <= probes * limit * limit;
  const bool was_finite = work.scales[blockIdx.x] != 0;
  if (threadIdx.x == 0) work.wanted[blockIdx.x] = was_finite && !is_sound ? 1 : 0;
}

/// A block for each pair of blocks of rows.
template <class E, int Threads>
TILERY_SOLVER void turn_pairs(const Dense& work) {
  constexpr SmallForm form{true, true};
  __shared__ RealOf<E> memory[real_count(pair_size, Parts<E>::count, form)];
  const Workspace<E> small(memory, pair_size, form);
  const Team<Threads> team;
  const long long pair = blockIdx.x;
  const auto crossing = Crossing<E>::own(work, pair);
  for_each_cell(team, pair_size * pair_size, pair_size, [&](int j, int i) {
    if (j <= i) small.a(i, j) = crossing.get(i, j);
  });
  team.sync();
  Progress<RealOf<E>> progress{0, 0};
  jacobi(team, pair_size, small.a, small.v, RealOf<E>(work.batch.tolerance), sweeps_on_pair(work),
         small.places, small.spare[0], progress);
  if (team.rank() == 0) note_progress(work, pair, progress);
  if (progress.sweeps == 0) return;
  E* const turn = static_cast<E*>(work.turns) + pair * pair_size * pair_size;
  for_each_cell(team, pair_size * pair_size, pair_size, [&](int j, int i) {
    if (j <= i) crossing.set(i, j, small.a(i, j));
    turn[j * pair_size + i] = small.v(j, i);
  });
}

/// A block for each crossing. A thread has one row, and every few columns of it.
template <class E, int Threads>
TILERY_SOLVER void turn_crossings(const Dense& work) {
  constexpr int gap = Threads / pair_size;
  constexpr int columns = pair_size / gap;
  __shared__ E square[pair_size][pair_size + 1];
  const int crossings = crossings_in_round(work);
  const auto crossing = Crossing<E>::other(work, blockIdx.x / crossings, blockIdx.x % crossings);
  if (crossing.left_turn == nullptr && crossing.right_turn == nullptr) return;
  const int i = threadIdx.x % pair_size;
  const int first = threadIdx.x / pair_size;
  E own[columns];
  // The square gets what the threads hold; they then hold the sums of `term(k, j)` over k.
  const auto multiply = [&](auto add_term) {
    kernel::group_barrier(kernel::WorkGroup{});
#pragma unroll
    for (int c = 0; c < columns; ++c) {
      square[i][first + c * gap] = own[c];
      own[c] = element<E>(RealOf<E>(0));
    }
    kernel::group_barrier(kernel::WorkGroup{});
#pragma unroll 4
    for (int k = 0; k < pair_size; ++k) {
#pragma unroll
      for (int c = 0; c < columns; ++c) own[c] = add_term(k, first + c * gap, own[c]);
    }
  };
#pragma unroll
  for (int c = 0; c < columns; ++c) own[c] = crossing.get(i, first + c * gap);
  if (const E* turn = crossing.right_turn) {
    multiply([&](int k, int j, E sum) {
      return add_product(square[i][k], turn[k * pair_size + j], sum);
    });
  }
  if (const E* turn = crossing.left_turn) {
    multiply([&](int k, int j, E sum) {
      return add_product(conj(turn[k * pair_size + i]), square[k][j], sum);
    });
  }
#pragma unroll
  for (int c = 0; c < columns; ++c) crossing.set(i, first + c * gap, own[c]);
}

}  // namespace tilery::linalg
