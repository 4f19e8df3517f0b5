#pragma once

#include "kernels/scan/lines.cuh"

// One pass over a long axis. Each work-group holds a block in shared memory, posts the total on a
// board, and reads there what comes before it. The board has a level for each digit, in base 32, of
// a block's number, so what is merged with what never depends on timing.
namespace tilery::scans {

/// One column's totals. Each 32 bits of one lie beside a flag, so that neither needs a fence.
template <class State>
class Board {
 public:
  static constexpr int words = (sizeof(State) + 3) / 4;

  /// `memory` is zeros at first, with room for two totals a block.
  __device__ Board(volatile unsigned long long* memory, long long blocks, long long column)
      : memory_(memory + column * 2 * blocks * words), blocks_(blocks) {}

  __device__ void post(int level, long long number, const State& total) const {
    unsigned bits[words] = {};
    memcpy(bits, &total, sizeof total);
    for (int i = 0; i < words; ++i) place(level, number)[i] = 1ULL << 32 | bits[i];
  }

  __device__ State await(int level, long long number) const {
    unsigned bits[words];
    for (int i = 0; i < words; ++i) {
      unsigned long long entry = 0;
      while (entry == 0) entry = place(level, number)[i];
      bits[i] = static_cast<unsigned>(entry);
    }
    State total;
    memcpy(&total, bits, sizeof total);
    return total;
  }

 private:
  __device__ volatile unsigned long long* place(int level, long long number) const {
    for (int below = 0; below < level; ++below) number += blocks_ >> 5 * below;
    return memory_ + number * words;
  }

  volatile unsigned long long* memory_;
  long long blocks_;
};

/// For a work-group of 256 threads for each line, whose block has `256 * Steps` elements. The first
/// word of `memory` hands out the lines, so that a group waits only for groups that have started.
/// A thread merges `Steps` neighbours, an odd number, so that no two lanes meet in a bank.
template <int Steps, class State, class Merge, class Read, class Write>
__device__ __forceinline__ void scan_chained(Lines lines, unsigned long long* memory,
                                             State identity, Merge merge, Read read, Write write) {
  constexpr int warps = 8;
  __shared__ long long ticket;
  __shared__ State staged[warps * 32 * Steps];
  __shared__ State of_warp[warps];
  __shared__ State of_level[warps];
  if (threadIdx.x == 0) ticket = static_cast<long long>(atomicAdd(memory, 1));
  __syncthreads();
  const Line line(lines, ticket);
  const kernel::SubGroup<32> lanes;
  const int warp = static_cast<int>(threadIdx.x) / 32;
  const int first_step = warp * 32 * Steps + lanes.rank();
  State* const own_items = staged + threadIdx.x * Steps;

  State items[Steps];
  line.load(items, first_step, 32, identity, read);
#pragma unroll
  for (int i = 0; i < Steps; ++i) staged[first_step + i * 32] = items[i];
  __syncwarp();
  State local = own_items[0];
#pragma unroll
  for (int i = 1; i < Steps; ++i) own_items[i] = local = merge(local, own_items[i]);
  local = kernel::inclusive_scan_over_group(lanes, local, merge);
  if (lanes.rank() == 31) of_warp[warp] = local;
  const State lower_lanes = kernel::shift_group_right(lanes, local, 1);
  __syncthreads();

  const Board<State> board(memory + 1, lines.blocks, line.column);
  const auto digit = [&](int level) { return static_cast<int>(line.number >> 5 * level & 31); };
  const auto earlier_at = [&](int level) {
    if (digit(level) == 0) return identity;
    const long long entry = (line.number >> 5 * level) - digit(level) + lanes.rank();
    const State total = lanes.rank() < digit(level) ? board.await(level, entry) : identity;
    return kernel::group_broadcast(lanes, kernel::inclusive_scan_over_group(lanes, total, merge),
                                   31);
  };
  const auto after_warps = [&](State state, int count) {
    for (int i = 0; i < count; ++i) state = merge(state, of_warp[i]);
    return state;
  };
  // The last of 32 posts their total one level up, before it waits for anything there.
  State own = after_warps(identity, warp == 0 ? warps : 0);
  for (int level = warp;; ++level) {
    if (threadIdx.x == 0) board.post(level, line.number >> 5 * level, own);
    const bool is_last = warp == 0 && digit(level) == 31;
    if (level > warp && !is_last) break;
    const State earlier = earlier_at(level);
    if (level == warp && lanes.rank() == 0) of_level[warp] = earlier;
    if (!is_last) break;
    own = merge(earlier, own);
  }
  __syncthreads();

  State carry = identity;
  for (int level = 0; line.number >> 5 * level != 0; ++level) carry = merge(of_level[level], carry);
  carry = after_warps(carry, warp);
  if (lanes.rank() > 0) carry = merge(carry, lower_lanes);
#pragma unroll
  for (int i = 0; i < Steps; ++i) own_items[i] = merge(carry, own_items[i]);
  __syncwarp();
#pragma unroll
  for (int i = 0; i < Steps; ++i) {
    const int step = first_step + i * 32;
    if (step < line.size) write(line.element(step), staged[step]);
  }
}

}  // namespace tilery::scans
