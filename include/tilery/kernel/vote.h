#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"

// Any, all and none, with the meaning that SYCL 2020 gives them.
//
// Every work-item of the group must call, with the same range and predicate, and all get the same
// answer. A range may be empty, where all and none hold; nothing outside it is read, and not all of
// it need be. The group may write it right before and right after the call.
namespace tilery::kernel {

namespace detail {

template <class Group>
TILERY_DEVICE bool any_across(Group group, bool flag, CallSite site, const char* name) {
  enter(group, site, name);
  if constexpr (is_work_group<Group>) {
    return work_group_any(flag);
  } else if constexpr (is_alone<Group>) {
    return flag;
  } else {
    return warp_any(lanes_of(group).mask(), flag);
  }
}

/// Whether the predicate gives `wanted` for an element.
template <class Group, class Iterator, class Predicate>
TILERY_DEVICE bool finds(Group group, Iterator first, Iterator last, Predicate& predicate,
                         bool wanted, CallSite site, const char* name) {
  enter(group, site, name);
  barrier(group);
  bool found = false;
  const auto count = last - first;
  for (auto left = count - group.rank(); left > 0 && !found; left -= group.size()) {
    found = static_cast<bool>(predicate(first[count - left])) == wanted;
  }
  // A warp's vote does not order the reads before later writes.
  if constexpr (!is_work_group<Group>) barrier(group);
  return any_across(group, found, site, name);
}

}  // namespace detail

template <class Group>
TILERY_DEVICE bool any_of_group(Group group, bool flag, detail::CallSite site = {}) {
  return detail::any_across(group, flag, site, "any_of_group");
}

template <class Group, class T, class Predicate>
TILERY_DEVICE bool any_of_group(Group group, T value, Predicate predicate,
                                detail::CallSite site = {}) {
  return detail::any_across(group, static_cast<bool>(predicate(value)), site, "any_of_group");
}

template <class Group, class Iterator, class Predicate>
TILERY_DEVICE bool joint_any_of(Group group, Iterator first, Iterator last, Predicate predicate,
                                detail::CallSite site = {}) {
  return detail::finds(group, first, last, predicate, true, site, "joint_any_of");
}

template <class Group>
TILERY_DEVICE bool all_of_group(Group group, bool flag, detail::CallSite site = {}) {
  return !detail::any_across(group, !flag, site, "all_of_group");
}

template <class Group, class T, class Predicate>
TILERY_DEVICE bool all_of_group(Group group, T value, Predicate predicate,
                                detail::CallSite site = {}) {
  return !detail::any_across(group, !predicate(value), site, "all_of_group");
}

template <class Group, class Iterator, class Predicate>
TILERY_DEVICE bool joint_all_of(Group group, Iterator first, Iterator last, Predicate predicate,
                                detail::CallSite site = {}) {
  return !detail::finds(group, first, last, predicate, false, site, "joint_all_of");
}

template <class Group>
TILERY_DEVICE bool none_of_group(Group group, bool flag, detail::CallSite site = {}) {
  return !detail::any_across(group, flag, site, "none_of_group");
}

template <class Group, class T, class Predicate>
TILERY_DEVICE bool none_of_group(Group group, T value, Predicate predicate,
                                 detail::CallSite site = {}) {
  return !detail::any_across(group, static_cast<bool>(predicate(value)), site, "none_of_group");
}

template <class Group, class Iterator, class Predicate>
TILERY_DEVICE bool joint_none_of(Group group, Iterator first, Iterator last, Predicate predicate,
                                 detail::CallSite site = {}) {
  return !detail::finds(group, first, last, predicate, true, site, "joint_none_of");
}

}  // namespace tilery::kernel
