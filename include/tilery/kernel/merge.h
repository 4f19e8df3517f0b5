#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"

// How the work-items of a group merge their values. Users call reduce.h.
namespace tilery::kernel::detail {

template <class T>
inline constexpr bool is_integer_word = false;
template <>
inline constexpr bool is_integer_word<int> = true;
template <>
inline constexpr bool is_integer_word<unsigned> = true;

/// Sub-groups that share a warp would take turns at the instruction.
template <int Width, class T, class Op>
concept MergesAtOnce = has_warp_reduce && Width == warp_size && is_integer_word<T> &&
                       warp_operator<Op> != WarpOperator::none;

/// The first lane gets the result, and all do if it merges at once. `remaining` counts the live
/// lanes from the caller's on; `most` is its bound, the same for all lanes.
template <int Width, class T, class Op>
TILERY_DEVICE T merge_lanes(Lanes<Width> lanes, T value, int remaining, [[maybe_unused]] int most,
                            Op& op) {
  if constexpr (MergesAtOnce<Width, T, Op>) {
    return warp_reduce(lanes.mask(), remaining > 0 ? value : Op::template identity<T>(), op);
  } else {
    TILERY_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      if (distance >= most) break;
      const T above = lanes.from_above(value, distance);
      if (distance < remaining) value = op(value, above);
    }
    return value;
  }
}

struct MergeTag;

/// Takes each warp's value from its first lane.
template <class T, class Op>
TILERY_DEVICE T merge_warps(Lanes<warp_size> lanes, int size, T value, int live, Op& op) {
  // A slot for each warp, and a last one for the result.
  auto& slots = scratch<T, warp_size + 1, MergeTag>();
  const int lane = lanes.rank();
  if (lane == 0) slots.write(warp_index(), value);
  work_group_barrier();
  if (warp_index() == 0) {
    const int live_warps = (live - 1) / warp_size + 1;
    value = slots.read(lane < live_warps ? lane : 0, value);
    value = merge_lanes(lanes, value, live_warps - lane, (size - 1) / warp_size + 1, op);
    if (lane == 0) slots.write(warp_size, value);
  }
  work_group_barrier();
  return slots.read(warp_size, value);
}

/// Gives every work-item the pairwise merge of the values of ranks [0, live), in rank order. `live`
/// is the same for all, in [1, size].
template <class Group, class T, class Op>
TILERY_DEVICE T merge_across(Group group, T value, int live, Op& op) {
  const auto lanes = lanes_of(group);
  const int first = is_work_group<Group> ? warp_index() * warp_size : 0;
  const int live_lanes = is_work_group<Group> ? at_most_a_warp(live - first) : live;
  value = merge_lanes(lanes, value, live_lanes - lanes.rank(), group.size(), op);
  if constexpr (is_work_group<Group>) {
    if (group.size() > warp_size) return merge_warps(lanes, group.size(), value, live, op);
  }
  return MergesAtOnce<decltype(lanes)::width, T, Op> ? value : lanes.from(value, 0);
}

}  // namespace tilery::kernel::detail
