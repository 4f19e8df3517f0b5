#pragma once

#include "tilery/kernel/platform.h"

#if TILERY_EMULATES_GROUPS
#include "tilery/kernel/cpu/primitives.h"
#endif

// A group names the work-items (threads) that take part in a collective. `rank()` is the caller's
// place in [0, size()). Work-groups (blocks) and their grid must be one-dimensional. On a host, all
// here but `Solo` throws a CollectiveError outside `launch_on_cpu`.
namespace tilery::kernel {

namespace detail {
TILERY_DEVICE int at_most_a_warp(int count) { return count < warp_size ? count : warp_size; }
TILERY_DEVICE int warp_index() { return static_cast<int>(work_item_index() / warp_size); }
}  // namespace detail

/// The caller alone.
struct Solo {
  TILERY_DEVICE constexpr int rank() const { return 0; }
  TILERY_DEVICE constexpr int size() const { return 1; }
};

/// The caller's run of `N` consecutive work-items, which starts at a multiple of `N` and must lie
/// wholly in the work-group. Other sub-groups may have exited or be on another path.
template <int N = 0>
struct SubGroup {
  static_assert(N >= 1 && N <= detail::warp_size && (N & (N - 1)) == 0,
                "the size of a SubGroup is a power of two up to 32");

  TILERY_DEVICE int rank() const { return static_cast<int>(detail::work_item_index() % N); }
  TILERY_DEVICE constexpr int size() const { return N; }
};

/// `SubGroup<>` is the caller's warp: 32 work-items, or those that are left at the end of the
/// work-group.
template <>
struct SubGroup<> {
  TILERY_DEVICE int rank() const {
    return static_cast<int>(detail::work_item_index() % detail::warp_size);
  }
  TILERY_DEVICE int size() const {
    return detail::at_most_a_warp(static_cast<int>(detail::work_group_size()) -
                                  detail::warp_index() * detail::warp_size);
  }
};

/// The whole work-group, of any size from 1 to 1024.
struct WorkGroup {
  TILERY_DEVICE int rank() const { return static_cast<int>(detail::work_item_index()); }
  TILERY_DEVICE int size() const { return static_cast<int>(detail::work_group_size()); }
};

/// The whole work-group, which must have exactly `N` work-items. It gives the same results as
/// `WorkGroup` in fewer instructions.
template <int N>
struct WorkGroupOf {
  static_assert(N >= 1 && N <= 1024, "a work-group has 1 to 1024 work-items");

  TILERY_DEVICE int rank() const { return static_cast<int>(detail::work_item_index()); }
  TILERY_DEVICE constexpr int size() const { return N; }
};

/// The place of the caller's work-group in [0, work_group_count()).
TILERY_DEVICE int work_group_index() { return static_cast<int>(detail::grid_index()); }
TILERY_DEVICE int work_group_count() { return static_cast<int>(detail::grid_size()); }

/// The work-group's own uninitialised `T`, which is trivially copyable: shared memory on a GPU.
/// There is one for each `T` and `Tag`, as in `group_local<float[256], struct Row>()`.
template <class T, class Tag>
TILERY_DEVICE T& group_local() {
  return *static_cast<T*>(detail::local_bytes<T, Tag>());
}

}  // namespace tilery::kernel
