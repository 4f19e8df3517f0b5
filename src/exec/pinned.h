#pragma once

#include <cstdint>

#include "graph/node.h"

// Memory that nobody holds but pending results, such as the frames under a list of their means.
namespace tilery::exec {

/// Is told of memory that this thread's tensors have come to hold.
void note_new_memory(std::int64_t bytes);

/// If enough of that has added up, evaluates the pending results that are much smaller than what
/// they pin: those on the device of `newest`, and before it.
void release_pinned_memory(const graph::Node& newest);

}  // namespace tilery::exec
