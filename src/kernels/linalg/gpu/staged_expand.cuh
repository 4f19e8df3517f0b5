// Stage 3: the vectors of the tridiagonal matrix, which are the product of those of all merges.
// Rows do not meet in that product, so a strip of them goes through every level on its own. It
// starts as a square of the identity and widens with its part.
#pragma once

#include "kernels/linalg/gpu/staged.cuh"

namespace tilery::linalg {

/// A block for each strip of `Height` rows, and a thread for 1 or 2 `Columns`.
template <class E, int Height, int Columns>
TILERY_SOLVER void expand(const Staged& work) {
  using Real = RealOf<E>;
  // A packet more puts neighbouring columns in different banks.
  constexpr int pitch = Height + Packet<Real>::size;
  const int n = work.batch.n;
  const int strips = kernel::tile_count(n, Height);
  const long long number = blockIdx.x / strips;
  const int top = blockIdx.x % strips * Height;
  const StagedMemory<E> memory(work, number);
  const MergeTree tree(n);

  // The strip's columns from `left` to `right` are in shared memory, and the others are zero.
  int left = top;
  int right = min(top + Height, n);
  Real* const strip = shared_memory<Real>();
  for (int cell = threadIdx.x; cell < Height * pitch; cell += blockDim.x)
    strip[cell] = cell % (pitch + 1) == 0 ? 1 : 0;
  Real sums[Columns][Height];
  int column = 0;
  for (int level = 0;; ++level) {
    const Merge around = tree.at(level, top);
    const int new_left = min(left, around.begin);
    const int new_right = max(right, around.end);
    column = new_left + threadIdx.x * Columns;
    const Merge own = tree.at(level, column);
    const bool merges = column < new_right && !own.is_trivial();
    kernel::group_barrier(kernel::WorkGroup{});
    if (merges) {
      MergedVector<Real> vectors[Columns];
#pragma unroll
      for (int c = 0; c < Columns; ++c) {
        vectors[c] = memory.merged_vectors(level)[column + c];
#pragma unroll
        for (int r = 0; r < Height; ++r) sums[c][r] = 0;
      }
      const int begin = max(left, own.begin);
      const int end = min(right, own.end);
      Real i(begin);
      Pole<Real> next = memory.poles(level)[begin];
#pragma unroll 2
      for (int k = begin; k < end; ++k, ++i) {
        const Pole<Real> pole = next;
        next = memory.poles(level)[k + 1];
        Real old[Height];
        load_packets(old, strip + (k - left) * pitch);
#pragma unroll
        for (int c = 0; c < Columns; ++c) {
          const Real entry = vectors[c].entry(i, pole) * vectors[c].scale;
#pragma unroll
          for (int r = 0; r < Height; ++r) sums[c][r] = fma(old[r], entry, sums[c][r]);
        }
      }
    }
    if (level + 1 == tree.levels()) break;
    kernel::group_barrier(kernel::WorkGroup{});
    left = new_left;
    right = new_right;
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
      if (merges) store_packets(sums[c], strip + (column + c - left) * pitch);
    }
  }

  E* const out = static_cast<E*>(work.batch.vectors) + (number * n + top) * n + column;
#pragma unroll
  for (int r = 0; r < Height; ++r) {
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
      if (top + r < n && column + c < n) out[r * n + c] = element<E>(sums[c][r]);
    }
  }
}

}  // namespace tilery::linalg
