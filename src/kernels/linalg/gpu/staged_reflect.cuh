// Stage 4: the reflectors take the vectors of the tridiagonal matrix to those of the input. The
// vectors stay in registers meanwhile, and the reflectors pass through shared memory.
#pragma once

#include "kernels/linalg/gpu/staged.cuh"

namespace tilery::linalg {

/// Two panels of `Size` reflectors, of which one is copied while the other is used.
template <class E, int Length, int Size>
class Panels {
 public:
  TILERY_SOLVER Panels(const StagedMemory<E>& memory, int n) : memory_(memory), count_(n - 1) {
    for (int k = threadIdx.x; k < count_; k += blockDim.x) taus()[k] = memory.taus()[k];
    start(0);
  }

  /// All of the block must ask for each reflector in turn. Zeros follow its k + 1 elements.
  TILERY_SOLVER E* reflector(unsigned k) const {
    if (k % Size == 0) {
      finish_copies();
      kernel::group_barrier(kernel::WorkGroup{});
      start(k + Size);
    }
    return row(k);
  }

  TILERY_SOLVER E* taus() const { return shared_memory<E>() + 2 * Size * Length; }

 private:
  TILERY_SOLVER E* row(unsigned k) const { return shared_memory<E>() + k % (2 * Size) * Length; }

  TILERY_SOLVER void start(int first) const {
    constexpr int size = Packet<E>::size;
    const unsigned end = min(first + Size, count_) * Length;
#pragma unroll 1
    for (unsigned cell = first * Length + threadIdx.x * size; cell < end;
         cell += blockDim.x * size) {
      const unsigned k = cell / Length;
      const unsigned i = cell % Length;
      // Reflectors grow, so zeros stay from the first two panels.
      if (i <= k) {
        start_copy(packet_at(row(k) + i), packet_at(memory_.reflector(k) + i));
      } else if (k < 2 * Size) {
        packet_at(row(k) + i) = {};
      }
    }
  }

  const StagedMemory<E>& memory_;
  int count_;
};

/// Teams of `Lanes` share `Columns` vectors, of which each lane has `Rows` components. A matrix
/// takes as many blocks as its vectors need.
template <class E, int Lanes, int Rows, int Columns, int Panel>
TILERY_SOLVER void reflect(const Staged& work) {
  using Real = RealOf<E>;
  constexpr int size = Packet<E>::size;
  /// The lanes take packets in turn, so each round of them covers this many rows.
  constexpr int span = Lanes * size;
  constexpr int teams = 32 / Lanes;
  const Team<Lanes> team;
  const int n = work.batch.n;
  const int in_block = blockDim.x / Lanes * Columns;
  const int blocks = kernel::tile_count(n, in_block);
  const long long number = blockIdx.x / blocks;
  const int first = blockIdx.x % blocks * in_block + threadIdx.x / 32 * teams * Columns +
                    threadIdx.x % 32 / Lanes;
  const auto row_of = [&](int r) { return r / size * span + team.rank() * size + r % size; };
  E* const vectors = static_cast<E*>(work.batch.vectors) + number * n * n;
  const StagedMemory<E> memory(work, number);
  const Panels<E, Lanes * Rows, Panel> panels(memory, n);

  // Columns enter at the last place and leave from the first, which keeps the code short.
  E x[Columns][Rows] = {};
  const auto move_columns = [&] {
#pragma unroll
    for (int cell = 0; cell < (Columns - 1) * Rows; ++cell)
      x[cell / Rows][cell % Rows] = x[cell / Rows + 1][cell % Rows];
  };
#pragma unroll 1
  for (int column = first; column < first + Columns * teams; column += teams) {
    move_columns();
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const int i = row_of(r);
      x[Columns - 1][r] = element<E>(i < n && column < n ? real(vectors[i * n + column]) : 0);
    }
  }

  // There is a loop for each length of reflectors, and more than 8 would be slow to compile.
  constexpr int step = kernel::tile_count(Rows / size, 8);
  static_assert(Rows % (step * size) == 0);
#pragma unroll
  for (int rounds = step; rounds <= Rows / size; rounds += step) {
#pragma unroll 1
    for (int k = (rounds - step) * span; k < min(rounds * span, n - 1); ++k) {
      E* const u = panels.reflector(k) + team.rank() * size;
      const auto for_each_component = [&](auto visit) {
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
          const Packet<E> packet = packet_at(u + round * span);
#pragma unroll
          for (int i = 0; i < size; ++i) {
#pragma unroll
            for (int c = 0; c < Columns; ++c) visit(c, packet.get(i), x[c][round * size + i]);
          }
        }
      };
      E dots[Columns];
#pragma unroll
      for (int c = 0; c < Columns; ++c) dots[c] = element<E>(Real(0));
      for_each_component(
          [&](int c, E part, E& own) { dots[c] = add_product(conj(part), own, dots[c]); });
      const E tau = negative(panels.taus()[k]);
#pragma unroll
      for (int c = 0; c < Columns; ++c) dots[c] = product(sum_of_elements(team, dots[c]), tau);
      for_each_component([&](int c, E part, E& own) { own = add_product(part, dots[c], own); });
    }
  }

#pragma unroll 1
  for (int column = first; column < first + Columns * teams; column += teams) {
    orient_components<E>(
        team, n, memory.spoiler(),
        [&](auto visit) {
#pragma unroll
          for (int r = Rows - 1; r >= 0; --r) visit(row_of(r), x[0][r]);
        },
        [&](int i, E component) {
          if (i < n && column < n) vectors[i * n + column] = component;
        });
    move_columns();
  }
}

}  // namespace tilery::linalg
