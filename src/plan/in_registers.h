#pragma once

#include <functional>
#include <optional>

#include "graph/control.h"

namespace tilery::plan {

/// Where a node lies, once it is stored.
using NodeReader = std::function<graph::Stored(const graph::NodePtr&)>;

/// The results of `op` as pending nodes that fuse, if it can do without stages. A loop can if no
/// element of its state needs more than a small item around it; it may look up elements in what
/// `read` stores, if that is given. A `Cond` computes both its bodies.
std::optional<graph::Nodes> in_registers(const graph::Control& op,
                                         std::span<const graph::NodePtr> operands,
                                         const NodeReader& read = {});

}  // namespace tilery::plan
