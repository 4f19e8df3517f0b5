#pragma once

#include <span>

#include "graph/function.h"
#include "transform/steps.h"

// Evaluations that nobody asked for. They keep the work and the memory that are pending bounded.
// What depends on a parameter is never evaluated.
namespace tilery::exec {

/// Is told of each new operation, and of each view of memory.
void record(const graph::NodePtr& node);

/// Is told of memory that tensors have come to hold.
void record_memory(std::int64_t bytes);

/// Runs the steps of a loop in `function` but the last, if others have built on them too. Each of
/// those would otherwise redo them. Says whether it did.
bool run_shared_steps(const graph::Function& function, const transform::Steps& steps);

/// Evaluates the pending results on `device` that are much smaller than the memory that only
/// pending results hold, if there is much of that.
void release_pinned_memory(Device device);

/// What only pending results hold stays under this, or else is at most `max_pinned_buffers`.
inline constexpr std::int64_t max_pinned_bytes = std::int64_t{16} << 20;
inline constexpr int max_pinned_buffers = 4;

}  // namespace tilery::exec
