#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"

namespace tilery::kernel {

/// Waits until every work-item of the group has reached this very call. What each wrote before it,
/// to any memory, all see after it.
template <class Group>
TILERY_DEVICE void group_barrier(Group group, detail::CallSite site = {}) {
  detail::enter(group, site, "group_barrier");
  detail::barrier(group);
}

}  // namespace tilery::kernel
