#pragma once

#include <span>
#include <string>

#include "graph/node.h"

namespace tilery::exec {

/// Makes every node a stored one that borrows nothing. Empty nodes stay as they are.
void evaluate(std::span<const graph::NodePtr> nodes);

/// Where the values of a node that is not empty lie, evaluating it if it is pending.
graph::Stored stored(const graph::NodePtr& node);

/// Likewise, but in row-major order. The node holds on to the buffer.
graph::Stored stored_row_major(const graph::NodePtr& node);

/// The values of a node that is not empty, row-major in a buffer that nobody else holds.
graph::Stored copy_of(const graph::NodePtr& node);

/// Writes a node that is not empty to memory that it does not read.
void write(const graph::NodePtr& node, const graph::Stored& destination);

/// What `evaluate` would do.
std::string explain(std::span<const graph::NodePtr> nodes, bool with_code);

}  // namespace tilery::exec
