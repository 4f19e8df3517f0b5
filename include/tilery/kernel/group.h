#pragma once

#include "tilery/kernel/platform.h"

// A group names the work-items (threads) that take part in a collective. `rank()` is the caller's
// place in [0, size()). Work-groups (blocks) must be one-dimensional.
namespace tilery::kernel {

/// The caller alone. It is the only group that a host compiler has.
struct Solo {
  TILERY_DEVICE constexpr int rank() const { return 0; }
  TILERY_DEVICE constexpr int size() const { return 1; }
};

#if TILERY_HAS_WORK_GROUPS

/// The caller's run of `N` consecutive work-items, which starts at a multiple of `N` and must lie
/// wholly in the work-group. Other sub-groups may have exited or be on another path.
template <int N>
struct SubGroup {
  static_assert(N >= 1 && N <= detail::warp_size && (N & (N - 1)) == 0,
                "the size of a SubGroup is a power of two up to 32");

  TILERY_DEVICE int rank() const { return static_cast<int>(detail::work_item_index() % N); }
  TILERY_DEVICE constexpr int size() const { return N; }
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

#endif

}  // namespace tilery::kernel
