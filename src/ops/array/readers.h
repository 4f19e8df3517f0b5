#pragma once

#include <span>
#include <vector>

#include "graph/node.h"

namespace tilery::ops {

/// Lets memory change while `nodes` keep their values. If they `may_be_evaluated` and those that
/// read it take less room than it does, they are. Else they get a copy of it.
void stop_reading(std::span<const graph::NodePtr> nodes, std::vector<runtime::BufferPtr> buffers,
                  bool may_be_evaluated = true);

/// Whether any of `nodes` reads `buffer` other than through `gate`.
bool reads_past(std::span<const graph::NodePtr> nodes, const graph::Node& gate,
                const runtime::Buffer& buffer);

}  // namespace tilery::ops
