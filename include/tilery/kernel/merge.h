#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/platform.h"

// How the work-items of each kind of group merge their values. Users call reduce.h.
//
// `merge_across(group, value, live, op)` gives every work-item the pairwise merge of the values of
// ranks [0, live), in rank order. `live` is the same for all, in [1, size].
namespace tilery::kernel::detail {

template <class T, class Op>
TILERY_DEVICE T merge_across(Solo /*group*/, T value, int /*live*/, Op& /*op*/) {
  return value;
}

#if TILERY_HAS_WORK_GROUPS

template <class T>
inline constexpr int word_count = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);

/// `value` with each 32-bit word replaced by `map(word, position)`.
template <class T, class Map>
TILERY_DEVICE T map_words(T value, Map map) {
  unsigned words[word_count<T>] = {};
  copy_bytes(words, &value, sizeof(T));
  TILERY_UNROLL
  for (int i = 0; i < word_count<T>; ++i) words[i] = map(words[i], i);
  copy_bytes(&value, words, sizeof(T));
  return value;
}

/// Only the first lane gets the result. `remaining` counts the live lanes from the caller's on;
/// `most` is its bound, the same for all lanes.
template <class T, class Op>
TILERY_DEVICE T merge_lanes(Lanes lanes, T value, int remaining, int most, Op& op) {
  TILERY_UNROLL
  for (int distance = 1; distance < warp_size; distance *= 2) {
    if (distance >= most) break;
    const T above =
        map_words(value, [&](unsigned word, int) { return lanes.from_above(word, distance); });
    if (distance < remaining) value = op(value, above);
  }
  return value;
}

template <class T>
TILERY_DEVICE T broadcast_first(Lanes lanes, const T& value) {
  return map_words(value, [&](unsigned word, int) { return lanes.from_first(word); });
}

template <int N, class T, class Op>
TILERY_DEVICE T merge_across(SubGroup<N> group, T value, int live, Op& op) {
  if constexpr (N == 1) {
    return value;
  } else {
    const Lanes lanes(work_item_index() % warp_size / N * N, N, N);
    return broadcast_first(lanes, merge_lanes(lanes, value, live - group.rank(), N, op));
  }
}

/// A slot of `Words` words for each warp, and a last one for the result.
template <int Words>
TILERY_DEVICE unsigned& scratch_word(int slot, int position) {
  TILERY_GROUP_SHARED unsigned words[Words][warp_size + 1];
  return words[position][slot];
}

template <class T>
TILERY_DEVICE void write_scratch(int slot, const T& value) {
  map_words(value,
            [&](unsigned word, int i) { return scratch_word<word_count<T>>(slot, i) = word; });
}

/// `any` stands in for the constructor that `T` may lack.
template <class T>
TILERY_DEVICE T read_scratch(int slot, const T& any) {
  return map_words(any, [&](unsigned, int i) { return scratch_word<word_count<T>>(slot, i); });
}

TILERY_DEVICE int at_most_a_warp(int count) { return count < warp_size ? count : warp_size; }

/// For WorkGroup and WorkGroupOf. The warps' slots are read only between the two barriers, and the
/// result's slot is written only there, so the next call needs no barrier before it.
template <class Group, class T, class Op>
TILERY_DEVICE T merge_across(Group group, T value, int live, Op& op) {
  const int size = group.size();
  const int warp = static_cast<int>(work_item_index() / warp_size);
  const int lane = static_cast<int>(work_item_index() % warp_size);
  const int first = warp * warp_size;
  const Lanes lanes(0, size % warp_size == 0 ? warp_size : at_most_a_warp(size - first), warp_size);
  value = merge_lanes(lanes, value, at_most_a_warp(live - first) - lane, size, op);
  if (size <= warp_size) return broadcast_first(lanes, value);

  if (lane == 0) write_scratch(warp, value);
  work_group_barrier();
  if (warp == 0) {
    const int live_warps = (live - 1) / warp_size + 1;
    value = read_scratch(lane < live_warps ? lane : 0, value);
    value = merge_lanes(lanes, value, live_warps - lane, (size - 1) / warp_size + 1, op);
    if (lane == 0) write_scratch(warp_size, value);
  }
  work_group_barrier();
  return read_scratch(warp_size, value);
}

#endif

}  // namespace tilery::kernel::detail
