#pragma once

#include <span>
#include <vector>

#include "graph/node.h"

namespace tilery::ops {

/// Lets memory change while `nodes` keep their values. If they `may_be_evaluated` and those that
/// read it take less room than it does, they are. Else they get a copy of it.
void stop_reading(std::span<const graph::NodePtr> nodes, std::vector<runtime::BufferPtr> buffers,
                  bool may_be_evaluated = true);

/// Whether any of `nodes` reads the buffer of one of `places` other than through one of `gates`.
bool reads_past(std::span<const graph::NodePtr> nodes, std::span<const graph::NodePtr> gates,
                std::span<const graph::Stored> places);

}  // namespace tilery::ops
