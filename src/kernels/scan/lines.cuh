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

struct Line {
  __device__ Line(Lines lines, long long line) : stride(lines.inner) {
    const long long of_column = lines.inner == 1 ? line : line / lines.inner;
    const long long row = lines.blocks == 1 ? of_column : of_column / lines.blocks;
    number = of_column - row * lines.blocks;
    column = (row - of_column) * lines.inner + line;
    const auto piece = kernel::tile_at<long long>(lines.length, lines.block, number);
    size = static_cast<int>(piece.size);
    first = (row * lines.length + piece.offset - of_column) * lines.inner + line;
  }

  __device__ long long element(int step) const { return first + step * stride; }

  /// Past the end the last element is read again, so that no load waits for a branch.
  template <class State, int Steps, class Read>
  __device__ __forceinline__ void load(State (&items)[Steps], int step, int distance,
                                       State identity, Read read) const {
#pragma unroll
    for (int i = 0; i < Steps; ++i, step += distance) {
      const State item = read(element(min(step, size - 1)));
      items[i] = step < size ? item : identity;
    }
  }

  /// Of its block in its column, and of that column among those of all rows.
  long long number;
  long long column;
  long long first;
  long long stride;
  int size;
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
    const Line own_line(lines, line);
    const int size = own_line.size;
    State carry = identity;
    if constexpr (!WritesTotals) {
      if (own_line.number > 0) carry = read_total(line - lines.inner);
    }
    for (int done = 0; done < size; done += Lanes * Steps) {
      State items[Steps];
      own_line.load(items, done + group.rank(), Lanes, identity, read);
      State local = identity;
#pragma unroll
      for (int i = 0; i < Steps; ++i) {
        if (done + i * Lanes >= size) break;
        State own = items[i];
        if constexpr (Lanes > 1) own = kernel::inclusive_scan_over_group(group, own, merge);
        local = own = merge(local, own);
        if constexpr (Lanes > 1) local = kernel::group_broadcast(group, own, Lanes - 1);
        const int step = done + i * Lanes + group.rank();
        if (!WritesTotals && step < size) write(own_line.element(step), merge(carry, own));
      }
      carry = merge(carry, local);
    }
    if (WritesTotals && group.rank() == 0) write(line, carry);
  }
}

}  // namespace tilery::scans
