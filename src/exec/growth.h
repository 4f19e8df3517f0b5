#pragma once

#include <span>

#include "graph/node.h"

// Evaluations that nobody asked for, which keep loops from building ever larger graphs.
namespace tilery::exec {

/// Evaluates those inputs of a new node that a loop hands from step to step while it reads values
/// from each, as a test for convergence does. Every step would otherwise redo all before it.
void keep_loop_state(std::span<const graph::NodePtr> inputs);

/// Evaluates a new node if its graph has grown too deep or holds too much memory.
void limit_growth(const graph::NodePtr& node);

}  // namespace tilery::exec
