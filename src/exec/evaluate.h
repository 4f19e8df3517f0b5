#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/node.h"

namespace tilery::exec {

/// Makes every node a stored one that borrows nothing. Empty nodes stay as they are.
void evaluate(std::span<const graph::NodePtr> nodes);

/// Likewise for steps of a loop that goes on. What else they compute is to be used `uses` times.
void evaluate_ahead(std::span<const graph::NodePtr> nodes, double uses);

/// Where the values of a node that is not empty lie, evaluating it if it is pending. Those in a
/// user's file are copied, since that may change.
graph::Stored stored(graph::NodePtr node);

/// Likewise without a copy, for a caller that reads them inside `runtime::read_unchanged`.
graph::Stored stored_in_place(graph::NodePtr node);

/// As `stored`, but in row-major order. The node holds on to the buffer.
graph::Stored stored_row_major(graph::NodePtr node);

/// The values of a node that is not empty, row-major in a buffer that nobody else holds.
graph::Stored copy_of(graph::NodePtr node);

/// Gives a node that is not empty such a copy for its own, unless it is pinned.
void detach(graph::NodePtr node);

/// A new node with such a copy for each of `nodes`, computed together.
std::vector<graph::NodePtr> copies_of(std::span<const graph::NodePtr> nodes);

/// Writes nodes that are not empty to memory that none of them reads, and that they do not share.
void write(std::span<const graph::NodePtr> nodes, std::span<const graph::Stored> destinations);
void write(graph::NodePtr node, const graph::Stored& destination);

/// Likewise, if one kernel can write them all. They may then read the elements that they replace.
bool write_in_one_kernel(std::span<const graph::NodePtr> nodes,
                         std::span<const graph::Stored> destinations);

/// Computes a call that takes `operand`, which nothing else needs, in the memory of that.
void write_in_place(graph::NodePtr node, const graph::Stored& operand);

/// What `evaluate` would do.
std::string explain(std::span<const graph::NodePtr> nodes, bool with_code);

}  // namespace tilery::exec
