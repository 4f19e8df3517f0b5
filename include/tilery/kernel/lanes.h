#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/platform.h"

// How values travel: between the lanes of a warp by shuffles, and between warps through scratch.
namespace tilery::kernel::detail {

template <class T>
inline constexpr int word_count = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);

/// `value` with each 32-bit word replaced by `map(word, position)`.
template <class T, class Map>
TILERY_DEVICE T map_words(const T& value, Map map) {
  unsigned words[word_count<T>] = {};
  copy_bytes(words, &value, sizeof(T));
  TILERY_UNROLL
  for (int i = 0; i < word_count<T>; ++i) words[i] = map(words[i], i);
  T result = value;
  copy_bytes(&result, words, sizeof(T));
  return result;
}

/// The members of a group that are in the caller's warp: `count` lanes, from the start of a segment
/// of `Width`. All of them must make each call. A value from a lane outside them is unspecified.
template <int Width>
struct Lanes {
  static constexpr int width = Width;
  int count;

  TILERY_DEVICE int rank() const { return Width == 1 ? 0 : work_item_index() % Width; }
  TILERY_DEVICE unsigned mask() const {
    return ~0U >> (warp_size - count) << (work_item_index() % warp_size / Width * Width);
  }

  template <class T>
  TILERY_DEVICE T from(const T& value, int lane) const {
    return send(value, [&](auto part) { return shuffle(mask(), part, lane, Width); });
  }
  template <class T>
  TILERY_DEVICE T from_above(const T& value, int distance) const {
    return send(value, [&](auto part) { return shuffle_down(mask(), part, distance, Width); });
  }
  template <class T>
  TILERY_DEVICE T from_below(const T& value, int distance) const {
    return send(value, [&](auto part) { return shuffle_up(mask(), part, distance, Width); });
  }
  template <class T>
  TILERY_DEVICE T from_xor(const T& value, int bits) const {
    return send(value, [&](auto part) { return shuffle_xor(mask(), part, bits, Width); });
  }

 private:
  template <class T, class Shuffle>
  TILERY_DEVICE static T send(const T& value, [[maybe_unused]] Shuffle shuffle_part) {
    if constexpr (Width == 1) {
      return value;
    } else if constexpr (TILERY_EMULATES_GROUPS) {
      return shuffle_part(value);
    } else {
      return map_words(value, [&](unsigned word, int) { return shuffle_part(word); });
    }
  }
};

template <class Group>
inline constexpr bool is_work_group = false;
template <>
inline constexpr bool is_work_group<WorkGroup> = true;
template <int N>
inline constexpr bool is_work_group<WorkGroupOf<N>> = true;

template <class Group>
inline constexpr bool is_alone = false;
template <>
inline constexpr bool is_alone<Solo> = true;
template <>
inline constexpr bool is_alone<SubGroup<1>> = true;

TILERY_DEVICE Lanes<1> lanes_of(Solo /*group*/) { return {1}; }

template <int N>
TILERY_DEVICE Lanes<N == 0 ? warp_size : N> lanes_of(SubGroup<N> group) {
  return {group.size()};
}

template <class Group>
  requires is_work_group<Group>
TILERY_DEVICE Lanes<warp_size> lanes_of(Group group) {
  const int size = group.size();
  return {size % warp_size == 0 ? warp_size : at_most_a_warp(size - warp_index() * warp_size)};
}

/// Each collective starts with this, so that the CPU's launcher can say who waits where.
template <class Group>
TILERY_DEVICE void enter([[maybe_unused]] Group group, [[maybe_unused]] CallSite site,
                         [[maybe_unused]] const char* name) {
  if constexpr (!is_alone<Group>) note_call(site, name);
#if TILERY_EMULATES_GROUPS
  if constexpr (is_work_group<Group>) current_item().require_group_size(group.size());
#endif
}

template <class Group>
TILERY_DEVICE void barrier([[maybe_unused]] Group group) {
  if constexpr (is_work_group<Group>) {
    work_group_barrier();
  } else if constexpr (!is_alone<Group>) {
    warp_barrier(lanes_of(group).mask());
  }
}

/// `Slots` values in group-local memory, shared by all types of `Words` words.
template <int Words, int Slots>
struct alignas(Slots % 4 == 0 ? 16 : 4) Scratch {
  unsigned words[Words][Slots];

  template <class T>
  TILERY_DEVICE void write(int slot, const T& value) {
    map_words(value, [&](unsigned word, int i) { return words[i][slot] = word; });
  }

  /// `any` stands in for the constructor that `T` may lack.
  template <class T>
  TILERY_DEVICE T read(int slot, const T& any) const {
    return map_words(any, [&](unsigned, int i) { return words[i][slot]; });
  }
};

/// A collective of a work-group has two barriers. It writes a slot before the first and reads it
/// before the second, or writes it between them and reads it afterwards. As long as each slot of a
/// `Tag` keeps to one of these ways, the next call needs no barrier before it.
template <class T, int Slots, class Tag>
TILERY_DEVICE auto& scratch() {
  return group_local<Scratch<word_count<T>, Slots>, Tag>();
}

}  // namespace tilery::kernel::detail
