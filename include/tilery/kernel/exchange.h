#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"

// Handing values to other work-items, with the meaning that SYCL 2020 gives it.
//
// Every work-item of the group must call. Values are of any trivially copyable, assignable type.
// Calls may follow each other with no barrier between them.
namespace tilery::kernel {

namespace detail {
struct BroadcastTag;
}

/// The `value` of rank `source`, which is the same for all and in [0, size).
template <class Group, class T>
TILERY_DEVICE T group_broadcast(Group group, T value, int source = 0, detail::CallSite site = {}) {
  detail::enter(group, site, "group_broadcast");
  if constexpr (detail::is_work_group<Group>) {
    if (group.size() > detail::warp_size) {
      auto& slot = detail::scratch<T, 1, detail::BroadcastTag>();
      if (group.rank() == source) slot.write(0, value);
      detail::work_group_barrier();
      value = slot.read(0, value);
      detail::work_group_barrier();
      return value;
    }
  }
  return detail::lanes_of(group).from(value, source);
}

// The rest is for sub-groups. Where the rank asked for is not in [0, size), the result is
// unspecified.

/// The `value` of rank + `distance`. `distance` is the same for all, in [0, 32).
template <int N, class T>
TILERY_DEVICE T shift_group_left(SubGroup<N> group, T value, int distance = 1,
                                 detail::CallSite site = {}) {
  detail::enter(group, site, "shift_group_left");
  return detail::lanes_of(group).from_above(value, distance);
}

/// The `value` of rank - `distance`. `distance` is the same for all, in [0, 32).
template <int N, class T>
TILERY_DEVICE T shift_group_right(SubGroup<N> group, T value, int distance = 1,
                                  detail::CallSite site = {}) {
  detail::enter(group, site, "shift_group_right");
  return detail::lanes_of(group).from_below(value, distance);
}

/// The `value` of rank ^ `mask`. `mask` is the same for all, in [0, 32).
template <int N, class T>
TILERY_DEVICE T permute_group_by_xor(SubGroup<N> group, T value, int mask,
                                     detail::CallSite site = {}) {
  detail::enter(group, site, "permute_group_by_xor");
  return detail::lanes_of(group).from_xor(value, mask);
}

/// The `value` of rank `source`, which each work-item chooses for itself.
template <int N, class T>
TILERY_DEVICE T select_from_group(SubGroup<N> group, T value, int source,
                                  detail::CallSite site = {}) {
  detail::enter(group, site, "select_from_group");
  return detail::lanes_of(group).from(value, source);
}

}  // namespace tilery::kernel
