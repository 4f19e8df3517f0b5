// Short rows on the GPU: a bitonic network in shared memory, with as many rows in a block as fit.
#pragma once

#include "kernels/order/portable/gpu_work.h"
#include "tilery/kernel/barrier.h"
#include "tilery/kernel/partition.h"

namespace tilery::order {

/// Keys with their positions in the row, which break ties and so make the network stable.
template <class Bits, int Size>
struct Entries {
  using Entry = long long;
  Entry entries[Size];

  TILERY_DEVICE static Entry make(Bits key, int position) { return key * (1LL << 32) | position; }
  TILERY_DEVICE static bool is_before(Entry a, Entry b) { return a < b; }
  TILERY_DEVICE Entry get(int slot) const { return entries[slot]; }
  TILERY_DEVICE void set(int slot, Entry entry) { entries[slot] = entry; }
  TILERY_DEVICE int position(int slot) const { return static_cast<int>(entries[slot]); }
};

template <int Size>
struct Entries<long long, Size> {
  struct Entry {
    long long key;
    int position;
  };
  long long keys[Size];
  unsigned short positions[Size];

  TILERY_DEVICE static Entry make(long long key, int position) { return {key, position}; }
  TILERY_DEVICE static bool is_before(Entry a, Entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.position < b.position));
  }
  TILERY_DEVICE Entry get(int slot) const { return {keys[slot], positions[slot]}; }
  TILERY_DEVICE void set(int slot, Entry entry) {
    keys[slot] = entry.key;
    positions[slot] = static_cast<unsigned short>(entry.position);
  }
  TILERY_DEVICE int position(int slot) const { return positions[slot]; }
};

/// Spreads the entries that neighbouring threads hold in any round over all banks.
TILERY_DEVICE int slot_of(int index) { return index ^ (index >> network_thread_bits & 15); }

/// The steps of a merge between indices that differ in one of the three bits below `top`, in
/// registers. Stretches whose indices have `descending_bit` are merged downwards.
template <class Store>
TILERY_DEVICE void merge_round(Store& store, int thread, int top, int descending_bit) {
  constexpr int items = 1 << network_thread_bits;
  const int low = top > network_thread_bits ? top - network_thread_bits : 0;
  const int first = (thread >> low << (low + network_thread_bits)) | (thread & ((1 << low) - 1));
  typename Store::Entry held[items];
  TILERY_UNROLL
  for (int i = 0; i < items; ++i) held[i] = store.get(slot_of(first) ^ slot_of(i << low));
  TILERY_UNROLL
  for (int bit = network_thread_bits - 1; bit >= 0; --bit) {
    if (low + bit >= top) continue;
    TILERY_UNROLL
    for (int i = 0; i < items; ++i) {
      if ((i >> bit & 1) != 0) continue;
      const auto a = held[i];
      const auto b = held[i | 1 << bit];
      const bool swaps = Store::is_before(b, a) != (((first | i << low) & descending_bit) != 0);
      held[i] = swaps ? b : a;
      held[i | 1 << bit] = swaps ? a : b;
    }
  }
  TILERY_UNROLL
  for (int i = 0; i < items; ++i) store.set(slot_of(first) ^ slot_of(i << low), held[i]);
}

/// Rows are padded to a power of two, which is at most the entries of a block.
template <class Bits, int Threads>
TILERY_DEVICE void sort_by_network(const Rows& rows) {
  constexpr int items = 1 << network_thread_bits;
  using Store = Entries<Bits, Threads * items>;
  auto& store = kernel::group_local<Store, Store>();
  const kernel::WorkGroupOf<Threads> block;
  const int length = static_cast<int>(rows.length);
  int levels = 0;
  while (1 << levels < length) ++levels;
  const auto share =
      kernel::tile_at(rows.count, Threads * items >> levels, kernel::work_group_index());
  const long long offset = share.offset * length;
  const Bits* const input = static_cast<const Bits*>(rows.input) + offset;

  const auto for_each_entry = [&](auto visit) {
    TILERY_UNROLL
    for (int i = 0; i < items; ++i) {
      const int index = i * Threads + block.rank();
      const int row = index >> levels;
      const int column = index - (row << levels);
      visit(slot_of(index), row * length, column, row < share.size && column < length);
    }
  };
  for_each_entry([&](int slot, int start, int column, bool is_real) {
    const Bits key = is_real ? rows.encoding.key(input[start + column]) : highest<Bits>;
    store.set(slot, Store::make(key, column));
  });
  kernel::group_barrier(block);
  for (int level = 1; level <= levels; ++level) {
    for (int top = level; top > 0; top -= network_thread_bits) {
      merge_round(store, block.rank(), top, level < levels ? 1 << level : 0);
      kernel::group_barrier(block);
    }
  }
  for_each_entry([&](int slot, int start, int column, bool is_real) {
    if (!is_real) return;
    const int position = store.position(slot);
    if (rows.positions != nullptr) rows.positions[offset + start + column] = position;
    if (rows.sorted != nullptr) {
      static_cast<Bits*>(rows.sorted)[offset + start + column] = input[start + position];
    }
  });
}

}  // namespace tilery::order
