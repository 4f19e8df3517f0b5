#pragma once

#include "tilery/kernel/exchange.h"
#include "tilery/kernel/partition.h"
#include "tilery/kernel/scan.h"

namespace tilery::scans {

/// A *line* is one block of one column. They are numbered as their totals lie in memory.
struct Lines {
  long long count;
  long long length;
  long long inner;
  long long block;
  long long blocks;
};

/// `Lanes` threads scan each line, `Steps` elements each at a time, so that many loads are in
/// flight. The grid's threads are a multiple of `Lanes`.
template <int Lanes, int Steps, bool WritesTotals, class State, class Merge, class Read,
          class Write, class ReadTotal>
__device__ __forceinline__ void scan_lines(Lines lines, State identity, Merge merge, Read read,
                                           Write write, ReadTotal read_total) {
  using Index = long long;
  const kernel::SubGroup<Lanes> group;
  const Index groups = Index{gridDim.x} * blockDim.x / Lanes;
  for (Index line = (Index{blockIdx.x} * blockDim.x + threadIdx.x) / Lanes; line < lines.count;
       line += groups) {
    const Index of_column = lines.inner == 1 ? line : line / lines.inner;
    const Index row = lines.blocks == 1 ? of_column : of_column / lines.blocks;
    const Index number = of_column - row * lines.blocks;
    const auto piece = kernel::tile_at<Index>(lines.length, lines.block, number);
    const int size = static_cast<int>(piece.size);
    const Index first = (row * lines.length + piece.offset - of_column) * lines.inner + line;

    State carry = identity;
    if constexpr (!WritesTotals) {
      if (number > 0) carry = read_total(line - lines.inner);
    }
    for (int done = 0; done < size; done += Lanes * Steps) {
      State items[Steps];
#pragma unroll
      for (int i = 0; i < Steps; ++i) {
        const int step = done + i * Lanes + group.rank();
        // Past the end the last element is read again, so that no load waits for a branch.
        const State item = read(first + min(step, size - 1) * lines.inner);
        items[i] = step < size ? item : identity;
      }
      State local = identity;
#pragma unroll
      for (int i = 0; i < Steps; ++i) {
        if (done + i * Lanes >= size) break;
        State own = items[i];
        if constexpr (Lanes > 1) own = kernel::inclusive_scan_over_group(group, own, merge);
        local = own = merge(local, own);
        if constexpr (Lanes > 1) local = kernel::group_broadcast(group, own, Lanes - 1);
        const int step = done + i * Lanes + group.rank();
        if (!WritesTotals && step < size) write(first + step * lines.inner, merge(carry, own));
      }
      carry = merge(carry, local);
    }
    if (WritesTotals && group.rank() == 0) write(line, carry);
  }
}

}  // namespace tilery::scans
