#pragma once

#include "graph/node.h"

namespace tilery::ops {

/// `results`, which are on one device, with a `graph::Loop` for each plain loop among what was
/// written after the serial `start`.
graph::Nodes rolled_since(std::uint64_t start, graph::Nodes results);

}  // namespace tilery::ops
