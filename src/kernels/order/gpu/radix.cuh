// Long rows on the GPU: a radix sort that counts all digits first, and then reads the elements once
// for each digit (Adinets and Merrill's Onesweep). `Index` is unsigned, and has room for the number
// of all elements, and for a row's length beside a tag.
#pragma once

#include "kernels/order/portable/gpu_work.h"
#include "tilery/kernel/barrier.h"
#include "tilery/kernel/operators.h"
#include "tilery/kernel/partition.h"
#include "tilery/kernel/scan.h"

namespace tilery::order {

inline constexpr int radix_lanes = 32;

template <class Bits>
TILERY_DEVICE int digit_of(Bits key, int pass) {
  return static_cast<int>((key ^ ~highest<Bits>) >> pass * digit_bits) & (digit_count - 1);
}

/// Calls `visit(i, key)` for each element. The compiler would ask for each whether it is a float.
template <class Bits, int Count, class Visit>
TILERY_DEVICE void for_each_key(const Encoding encoding, const Bits (&elements)[Count],
                                Visit visit) {
  if (encoding.infinity == 0) {
    TILERY_UNROLL
    for (int i = 0; i < Count; ++i) visit(i, encoding.key(elements[i]));
  } else {
    TILERY_UNROLL
    for (int i = 0; i < Count; ++i) visit(i, encoding.key_of_float(elements[i]));
  }
}

/// A block takes one stretch of a row, and has a thread for each digit.
template <class Bits, class Index>
TILERY_DEVICE void count_digits(const RadixSort& sort) {
  constexpr int items = 16;
  constexpr int max_passes = sizeof(Bits);
  auto& counts = kernel::group_local<unsigned[max_passes][digit_count], struct DigitCounts>();
  const int thread = static_cast<int>(threadIdx.x);
  const long long row = blockIdx.x / static_cast<unsigned>(sort.parts);
  const auto own = kernel::partition(sort.rows.length, sort.parts, blockIdx.x - row * sort.parts);
  const Bits* const input = static_cast<const Bits*>(sort.rows.input) + row * sort.rows.length;
  for (int pass = 0; pass < max_passes; ++pass) counts[pass][thread] = 0;
  __syncthreads();
  const Bits* elements = input + own.offset + thread;
  for (long long left = own.size - thread; left > 0;
       left -= items * digit_count, elements += items * digit_count) {
    const int size = left < items * digit_count ? static_cast<int>(left) : items * digit_count;
    Bits held[items];
    TILERY_UNROLL
    for (int i = 0; i < items; ++i)
      held[i] = i * digit_count < size ? elements[i * digit_count] : 0;
    for_each_key(sort.rows.encoding, held, [&](int i, Bits key) {
      if (i * digit_count >= size) return;
      TILERY_UNROLL
      for (int pass = 0; pass < max_passes; ++pass)
        atomicAdd(&counts[pass][digit_of(key, pass)], 1U);
    });
  }
  __syncthreads();
  const Bits first_key = sort.rows.encoding.key(input[0]);
  unsigned needed = 0;
  for (int pass = 0; pass < sort.passes; ++pass) {
    const Index count = counts[pass][thread];
    Index* const totals =
        static_cast<Index*>(sort.totals) + (row * sort.passes + pass) * digit_count;
    if (count > 0) atomicAdd(totals + thread, count);
    if (__syncthreads_or(count > 0 && thread != digit_of(first_key, pass))) needed |= 1U << pass;
  }
  if (thread == 0) atomicOr(&sort.progress->needed_passes, needed);
}

/// Where the tiles of a row tell later ones about one digit: first their own count of it, and then
/// the place after their last element with it. Tags grow from pass to pass, so none clears the
/// board.
template <class Index>
class DigitBoard {
 public:
  TILERY_DEVICE DigitBoard(const RadixSort& sort, long long tile, int digit)
      : own_(static_cast<Index*>(sort.board) + tile * digit_count + digit),
        count_tag_((2 * static_cast<Index>(sort.pass) + 1) * unit) {}

  TILERY_DEVICE void post_count(Index count) const { *own_ = count_tag_ + count; }
  TILERY_DEVICE void post_end(Index place) const { *own_ = count_tag_ + unit + place; }

  /// The end of the previous tile. The first of the `earlier` ones posts no count.
  TILERY_DEVICE Index await_start(int earlier) const {
    // Several are asked at once, since each answer takes as long as a dozen tiles take to start.
    constexpr int asked = 4;
    Index place = 0;
    for (const volatile Index* later = own_;; later -= asked * digit_count, earlier -= asked) {
      Index posts[asked];
      TILERY_UNROLL
      for (int i = 0; i < asked; ++i) posts[i] = i < earlier ? later[-(i + 1) * digit_count] : 0;
      TILERY_UNROLL
      for (int i = 0; i < asked; ++i) {
        while (posts[i] < count_tag_) posts[i] = later[-(i + 1) * digit_count];
        place += posts[i] % unit;
        if (posts[i] >= count_tag_ + unit) return place;
      }
    }
  }

 private:
  static constexpr Index unit = Index{1} << (8 * sizeof(Index) - radix_tag_bits);

  volatile Index* own_;
  Index count_tag_;
};

/// The lanes that have the caller's digit. All must call.
TILERY_DEVICE unsigned lanes_alike(int digit) {
  unsigned alike = ~0U;
  // The compiler's own code for this takes twice the instructions.
  unsigned in_bit[digit_bits];
  TILERY_UNROLL
  for (int bit = 0; bit < digit_bits; ++bit) {
    asm volatile(R"({
      .reg .pred is_set;
      and.b32 %0, %1, %2;
      setp.ne.u32 is_set, %0, 0;
      vote.sync.ballot.b32 %0, is_set, 0xffffffff;
      @!is_set not.b32 %0, %0;
    })"
                 : "=r"(in_bit[bit])
                 : "r"(digit), "r"(1 << bit));
  }
  TILERY_UNROLL
  for (int bit = 0; bit < digit_bits; bit += 2) {
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(alike) : "r"(in_bit[bit]), "r"(in_bit[bit + 1]));
  }
  return alike;
}

/// Takes the next of the warp's slots for this digit, in the order of the lanes. All must call.
TILERY_DEVICE int take_slot(int* next_slots, int digit) {
  const int lane = static_cast<int>(threadIdx.x) % radix_lanes;
  const unsigned alike = lanes_alike(digit);
  const int in_lower_lanes = __popc(alike & ((1U << lane) - 1));
  const int slot = next_slots[digit] + in_lower_lanes;
  __syncwarp();
  if ((alike & ~1U << lane) == 0) next_slots[digit] = slot + 1;
  __syncwarp();
  return slot;
}

template <class Bits, class Cargo, class Index, int Threads, int Items>
struct RadixStage {
  union {
    Bits elements[Threads * Items];
    Cargo cargo[Threads * Items];
  };
  /// From a slot of the tile to its place in the output, for each digit.
  Index moves[digit_count];
  /// Each warp's count of each digit, and then its next slot for that.
  int next_slots[Threads / radix_lanes][digit_count];
  unsigned char digits[Threads * Items];
  unsigned ticket;
};

/// A block sorts one tile in shared memory, so that equal digits leave side by side. Tiles are
/// handed out in order, so it waits only for blocks that have started. A `Cargo` of one byte is
/// none.
template <class Bits, class Cargo, class Index, int Threads, int Items>
TILERY_DEVICE void move_by_digit(const RadixSort& sort) {
  constexpr int warps = Threads / radix_lanes;
  using Stage = RadixStage<Bits, Cargo, Index, Threads, Items>;
  auto& stage = kernel::group_local<Stage, Stage>();
  const kernel::WorkGroupOf<Threads> block;
  const int thread = block.rank();
  const int lane = thread % radix_lanes;
  const Rows& rows = sort.rows;

  if (thread == 0) stage.ticket = atomicAdd(&sort.progress->tickets[sort.pass], 1U);
  const unsigned needed = sort.progress->needed_passes != 0 ? sort.progress->needed_passes : 1;
  if ((needed >> sort.pass & 1) == 0) return;
  const bool is_first = (needed & ((1U << sort.pass) - 1)) == 0;
  const int later_passes = __popc(needed >> sort.pass) - 1;
  const RadixBuffers from = is_first ? RadixBuffers{const_cast<void*>(rows.input), sort.cargo}
                            : later_passes % 2 == 0 ? sort.spare
                                                    : sort.last;
  const RadixBuffers to = later_passes % 2 == 0 ? sort.last : sort.spare;
  int* const next_slots = stage.next_slots[thread / radix_lanes];
  TILERY_UNROLL
  for (int digit = 0; digit < digit_count; digit += radix_lanes) next_slots[digit + lane] = 0;
  __syncthreads();

  const unsigned row = stage.ticket / static_cast<unsigned>(sort.parts);
  const int tile = static_cast<int>(stage.ticket - row * static_cast<unsigned>(sort.parts));
  const long long row_start = row * rows.length;
  const auto columns = kernel::tile_at(rows.length, Threads * Items, tile);
  const int filled = static_cast<int>(columns.size);
  // Each warp takes one stretch of the tile.
  const int own = (thread - lane) * Items + lane;
  const auto is_real = [&](int i) { return i * radix_lanes < filled - own; };
  const auto read = [&]<class T>(const void* memory, T(&items)[Items]) {
    const T* const first = static_cast<const T*>(memory) + row_start + columns.offset + own;
    TILERY_UNROLL
    for (int i = 0; i < Items; ++i) items[i] = is_real(i) ? first[i * radix_lanes] : 0;
  };
  const auto write = [&](const auto* staged, auto* output) {
    const auto move = [&](int slot) {
      output[stage.moves[stage.digits[slot]] + slot] = staged[slot];
    };
    if (filled == Threads * Items) {
      TILERY_UNROLL
      for (int i = 0; i < Items; ++i) move(i * Threads + thread);
    } else {
      for (int slot = thread; slot < filled; slot += Threads) move(slot);
    }
  };

  Bits elements[Items];
  read(from.elements, elements);
  int digits[Items];
  for_each_key(rows.encoding, elements,
               [&](int i, Bits key) { digits[i] = digit_of(key, sort.pass); });
  if (filled < Threads * Items) {
    // Places past the end take the last digit, and so the last slots.
    TILERY_UNROLL
    for (int i = 0; i < Items; ++i) digits[i] = is_real(i) ? digits[i] : digit_count - 1;
  }
  TILERY_UNROLL
  for (int i = 0; i < Items; ++i) atomicAdd(next_slots + digits[i], 1);
  __syncthreads();

  // The first threads have a digit each.
  const bool has_digit = thread < digit_count;
  const DigitBoard<Index> board(sort, stage.ticket, thread);
  int count = 0;
  if (has_digit) {
    TILERY_UNROLL
    for (int warp = 0; warp < warps; ++warp) count += stage.next_slots[warp][thread];
    if (tile > 0) board.post_count(count);
  }
  Index start = 0;
  if (tile == 0) {
    const Index* const totals =
        static_cast<Index*>(sort.totals) + (1LL * row * sort.passes + sort.pass) * digit_count;
    start = kernel::exclusive_scan_over_group(block, has_digit ? totals[thread] : 0, Index{0},
                                              kernel::Plus{});
    if (has_digit) board.post_end(start + count);
  }
  const int first_slot = kernel::exclusive_scan_over_group(block, count, 0, kernel::Plus{});
  if (has_digit) {
    int slot = first_slot;
    TILERY_UNROLL
    for (int warp = 0; warp < warps; ++warp) {
      const int in_warp = stage.next_slots[warp][thread];
      stage.next_slots[warp][thread] = slot;
      slot += in_warp;
    }
  }
  __syncthreads();

  int slots[Items];
  TILERY_UNROLL
  for (int i = 0; i < Items; ++i) {
    slots[i] = take_slot(next_slots, digits[i]);
    stage.elements[slots[i]] = elements[i];
    stage.digits[slots[i]] = static_cast<unsigned char>(digits[i]);
  }
  Cargo cargo[Items];
  if constexpr (sizeof(Cargo) > 1) {
    if (from.cargo != nullptr) {
      read(from.cargo, cargo);
    } else {
      TILERY_UNROLL
      for (int i = 0; i < Items; ++i) {
        cargo[i] = static_cast<Cargo>(columns.offset + own + i * radix_lanes);
      }
    }
  }
  if (has_digit) {
    if (tile > 0) {
      start = board.await_start(tile);
      board.post_end(start + count);
    }
    stage.moves[thread] = static_cast<Index>(row_start) + start - first_slot;
  }
  __syncthreads();

  if (later_passes > 0 || rows.sorted != nullptr) {
    write(stage.elements, static_cast<Bits*>(to.elements));
  }
  if constexpr (sizeof(Cargo) > 1) {
    __syncthreads();
    TILERY_UNROLL
    for (int i = 0; i < Items; ++i) stage.cargo[slots[i]] = cargo[i];
    __syncthreads();
    if (later_passes == 0 && rows.positions != nullptr) {
      write(stage.cargo, rows.positions);
    } else {
      write(stage.cargo, static_cast<Cargo*>(to.cargo));
    }
  }
}

}  // namespace tilery::order
