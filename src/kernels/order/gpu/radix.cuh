// Long rows on the GPU: the three kernels of a pass of a radix sort. No block waits for another.
#pragma once

#include "kernels/order/portable/gpu_work.h"
#include "tilery/kernel/barrier.h"
#include "tilery/kernel/operators.h"
#include "tilery/kernel/partition.h"
#include "tilery/kernel/scan.h"

namespace tilery::order {

inline constexpr int radix_lanes = 32;
inline constexpr int radix_warps = radix_threads / radix_lanes;
using RadixBlock = kernel::WorkGroupOf<radix_threads>;
using RadixWarp = kernel::SubGroup<radix_lanes>;

template <class Bits>
TILERY_DEVICE int digit_of(const RadixPass& pass, Bits element) {
  const Bits from_lowest = pass.encoding.key(element) ^ ~highest<Bits>;
  return static_cast<int>(from_lowest >> static_cast<int>(pass.shift)) & (digit_count - 1);
}

/// The caller's block's part of the work.
struct Chunk {
  TILERY_DEVICE explicit Chunk(const RadixPass& pass) {
    const int chunks = static_cast<int>(pass.chunks);
    const long long row = kernel::work_group_index() / chunks;
    number = kernel::work_group_index() % chunks;
    row_start = row * pass.length;
    columns = kernel::tile_at(pass.length, pass.chunk_length, number);
    counts = pass.counts + (row * digit_count + RadixBlock{}.rank()) * (chunks + 1);
  }

  int number;
  long long row_start;
  kernel::Piece<long long> columns;
  /// Those of the digit that equals the caller's rank.
  long long* counts;
};

template <class Bits>
TILERY_DEVICE void count_digits(const RadixPass& pass) {
  constexpr int items = 16;
  auto& counts = kernel::group_local<unsigned[digit_count], struct DigitCounts>();
  const RadixBlock block;
  const Chunk chunk(pass);
  const Bits* elements = static_cast<const Bits*>(pass.elements) + chunk.row_start +
                         chunk.columns.offset + block.rank();
  counts[block.rank()] = 0;
  kernel::group_barrier(block);
  for (long long left = chunk.columns.size - block.rank(); left > 0;
       left -= items * radix_threads, elements += items * radix_threads) {
    const int size = left < items * radix_threads ? static_cast<int>(left) : items * radix_threads;
    Bits held[items];
    TILERY_UNROLL
    for (int i = 0; i < items; ++i) {
      held[i] = i * radix_threads < size ? elements[i * radix_threads] : 0;
    }
    TILERY_UNROLL
    for (int i = 0; i < items; ++i) {
      if (i * radix_threads < size) atomicAdd(&counts[digit_of(pass, held[i])], 1U);
    }
  }
  kernel::group_barrier(block);
  chunk.counts[chunk.number] = counts[block.rank()];
  if (chunk.number == 0) chunk.counts[pass.chunks] = 0;
}

/// A warp for each digit of each row.
TILERY_DEVICE void sum_counts(const RadixPass& pass) {
  const long long line =
      1LL * kernel::work_group_index() * radix_warps + RadixBlock{}.rank() / radix_lanes;
  long long* const counts = pass.counts + line * (pass.chunks + 1);
  kernel::joint_exclusive_scan(RadixWarp{}, counts, counts + pass.chunks + 1, counts, 0LL,
                               kernel::Plus{});
}

/// How many elements with this digit the warp has met before the caller's. All of it must call.
TILERY_DEVICE int rank_in_warp(int* counts, int digit) {
  const RadixWarp warp;
  unsigned alike = ~0U;
  TILERY_UNROLL
  for (int bit = 0; bit < digit_bits; ++bit) {
    const bool is_set = (digit & 1 << bit) != 0;
    const unsigned set = __ballot_sync(~0U, is_set);
    alike &= is_set ? set : ~set;
  }
  const int earlier = counts[digit];
  const int in_lower_lanes = __popc(alike & ((1U << warp.rank()) - 1));
  kernel::group_barrier(warp);
  if (alike >> warp.rank() == 1) counts[digit] = earlier + in_lower_lanes + 1;
  kernel::group_barrier(warp);
  return earlier + in_lower_lanes;
}

template <class Bits, class Position, bool HasPositions>
struct RadixStage {
  static constexpr int items = radix_items(sizeof(Bits) + (HasPositions ? sizeof(Position) : 0));
  static constexpr int size = items * radix_threads;

  /// From a slot of the tile to the place in the output, for each digit.
  long long moves[digit_count];
  int counts[radix_warps][digit_count];
  Bits elements[size];
  Position positions[HasPositions ? size : 1];

  /// Turns each warp's count of the caller's digit into its first slot, given the digit's next
  /// place in the output. Returns the place after this tile.
  TILERY_DEVICE long long lay_out(long long place) {
    const int digit = RadixBlock{}.rank();
    int total = 0;
    TILERY_UNROLL
    for (int warp = 0; warp < radix_warps; ++warp) total += counts[warp][digit];
    int slot = kernel::exclusive_scan_over_group(RadixBlock{}, total, 0, kernel::Plus{});
    moves[digit] = place - slot;
    TILERY_UNROLL
    for (int warp = 0; warp < radix_warps; ++warp) {
      const int count = counts[warp][digit];
      counts[warp][digit] = slot;
      slot += count;
    }
    return place + total;
  }

  TILERY_DEVICE void write_out(const RadixPass& pass, int filled) const {
    TILERY_UNROLL
    for (int i = 0; i < items; ++i) {
      const int slot = i * radix_threads + RadixBlock{}.rank();
      if (slot >= filled) continue;
      const Bits element = elements[slot];
      const long long place = moves[digit_of(pass, element)] + slot;
      if constexpr (HasPositions) {
        if (pass.final_positions != nullptr) {
          pass.final_positions[place] = positions[slot];
          continue;
        }
        static_cast<Position*>(pass.next_positions)[place] = positions[slot];
      }
      static_cast<Bits*>(pass.next_elements)[place] = element;
    }
  }
};

/// Sorts each tile of the chunk in shared memory, so that equal digits leave side by side.
template <class Bits, class Position, bool HasPositions>
TILERY_DEVICE void move_by_digit(const RadixPass& pass) {
  using Stage = RadixStage<Bits, Position, HasPositions>;
  auto& stage = kernel::group_local<Stage, Stage>();
  const RadixBlock block;
  const Chunk chunk(pass);
  const int lane = RadixWarp{}.rank();
  int* const counts = stage.counts[block.rank() / radix_lanes];
  // Each warp takes one stretch of the tile.
  const int own = (block.rank() - lane) * Stage::items + lane;
  long long place = chunk.counts[chunk.number] +
                    kernel::exclusive_scan_over_group(block, chunk.counts[pass.chunks],
                                                      chunk.row_start, kernel::Plus{});

  const long long end = chunk.columns.offset + chunk.columns.size;
  for (long long column = chunk.columns.offset; column < end; column += Stage::size) {
    const int filled = end - column < Stage::size ? static_cast<int>(end - column) : Stage::size;
    const long long first = chunk.row_start + column + own;
    Bits elements[Stage::items];
    TILERY_UNROLL
    for (int i = 0; i < Stage::items; ++i) {
      const auto* from = static_cast<const Bits*>(pass.elements) + first;
      elements[i] = own + i * radix_lanes < filled ? from[i * radix_lanes] : 0;
    }
    TILERY_UNROLL
    for (int digit = 0; digit < digit_count; digit += radix_lanes) counts[digit + lane] = 0;
    kernel::group_barrier(RadixWarp{});
    int ranks_and_digits[Stage::items];
    TILERY_UNROLL
    for (int i = 0; i < Stage::items; ++i) {
      // Places past the end take the last digit, and so the last slots.
      const int digit =
          own + i * radix_lanes < filled ? digit_of(pass, elements[i]) : digit_count - 1;
      ranks_and_digits[i] = rank_in_warp(counts, digit) << digit_bits | digit;
    }
    kernel::group_barrier(block);
    place = stage.lay_out(place);
    kernel::group_barrier(block);

    int slots[Stage::items];
    TILERY_UNROLL
    for (int i = 0; i < Stage::items; ++i) {
      slots[i] =
          counts[ranks_and_digits[i] & (digit_count - 1)] + (ranks_and_digits[i] >> digit_bits);
      stage.elements[slots[i]] = elements[i];
    }
    if constexpr (HasPositions) {
      const auto* from = static_cast<const Position*>(pass.positions);
      Position positions[Stage::items];
      TILERY_UNROLL
      for (int i = 0; i < Stage::items; ++i) {
        const int index = own + i * radix_lanes;
        positions[i] = from != nullptr && index < filled ? from[first + i * radix_lanes]
                                                         : static_cast<Position>(column + index);
      }
      TILERY_UNROLL
      for (int i = 0; i < Stage::items; ++i) stage.positions[slots[i]] = positions[i];
    }
    kernel::group_barrier(block);
    stage.write_out(pass, filled);
  }
}

}  // namespace tilery::order
