#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"
#include "tilery/kernel/prefix.h"
#include "tilery/kernel/run.h"
#include "tilery/kernel/scan_range.h"

// Scans by a group, with the meaning and the order of arguments that SYCL 2020 gives them.
//
// Every work-item of the group must call, all with the same arguments but `value`. Values are of
// any trivially copyable, assignable type, and are converted to that of `init` if there is one.
// `op(a, b)` is associative, up to rounding. It need not be commutative and needs no identity: `a`
// and `b` are always the merges of neighbouring stretches, in that order. An exclusive scan without
// `init` starts from the identity that the operator must then state (operators.h).
// Calls may follow each other with no barrier between them: the shared memory
// that a work-group needs, up to 64 values, is internal.
namespace tilery::kernel {

namespace detail {
/// Its value is the first result of an exclusive scan, and is never merged.
template <bool Inclusive, class T, class Op>
TILERY_DEVICE Prefix<T> no_init() {
  if constexpr (Inclusive) {
    return {zero_bytes<T>(), true};
  } else {
    return {identity_of<T, Op>(), true};
  }
}
}  // namespace detail

/// The merge of the values of ranks [0, rank].
template <class Group, class T, class Op>
TILERY_DEVICE T inclusive_scan_over_group(Group group, T value, Op op, detail::CallSite site = {}) {
  detail::enter(group, site, "inclusive_scan_over_group");
  return detail::scan_across<true>(group, value, detail::no_init<true, T, Op>(), op);
}

template <class Group, class V, class Op, class T>
TILERY_DEVICE T inclusive_scan_over_group(Group group, V value, Op op, T init,
                                          detail::CallSite site = {}) {
  detail::enter(group, site, "inclusive_scan_over_group");
  return detail::scan_across<true>(group, static_cast<T>(value), {init, false}, op);
}

/// The merge of the values of ranks [0, rank).
template <class Group, class T, class Op>
TILERY_DEVICE T exclusive_scan_over_group(Group group, T value, Op op, detail::CallSite site = {}) {
  detail::enter(group, site, "exclusive_scan_over_group");
  return detail::scan_across<false>(group, value, detail::no_init<false, T, Op>(), op);
}

template <class Group, class V, class T, class Op>
TILERY_DEVICE T exclusive_scan_over_group(Group group, V value, T init, Op op,
                                          detail::CallSite site = {}) {
  detail::enter(group, site, "exclusive_scan_over_group");
  return detail::scan_across<false>(group, static_cast<T>(value), {init, false}, op);
}

// The joint scans write a result for each element of [first, last) and return the end of the
// results. Without `init` they merge in the type of the results. `result` may be `first`, but the
// two may not overlap otherwise. The range may be empty; nothing outside it is read or written. The
// group may write the range right before the call, and sees all results right after it.

/// Result i is the merge of elements [0, i].
template <class Group, class In, class Out, class Op>
TILERY_DEVICE Out joint_inclusive_scan(Group group, In first, In last, Out result, Op op,
                                       detail::CallSite site = {}) {
  detail::enter(group, site, "joint_inclusive_scan");
  return detail::scan_range<true>(group, first, last, result,
                                  detail::no_init<true, detail::ValueOf<Out>, Op>(), op);
}

template <class Group, class In, class Out, class Op, class T>
TILERY_DEVICE Out joint_inclusive_scan(Group group, In first, In last, Out result, Op op, T init,
                                       detail::CallSite site = {}) {
  detail::enter(group, site, "joint_inclusive_scan");
  return detail::scan_range<true>(group, first, last, result, detail::Prefix<T>{init, false}, op);
}

/// Result i is the merge of elements [0, i).
template <class Group, class In, class Out, class Op>
TILERY_DEVICE Out joint_exclusive_scan(Group group, In first, In last, Out result, Op op,
                                       detail::CallSite site = {}) {
  detail::enter(group, site, "joint_exclusive_scan");
  return detail::scan_range<false>(group, first, last, result,
                                   detail::no_init<false, detail::ValueOf<Out>, Op>(), op);
}

template <class Group, class In, class Out, class T, class Op>
TILERY_DEVICE Out joint_exclusive_scan(Group group, In first, In last, Out result, T init, Op op,
                                       detail::CallSite site = {}) {
  detail::enter(group, site, "joint_exclusive_scan");
  return detail::scan_range<false>(group, first, last, result, detail::Prefix<T>{init, false}, op);
}

}  // namespace tilery::kernel
