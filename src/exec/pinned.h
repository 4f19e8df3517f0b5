#pragma once

#include "graph/node.h"

// Memory that nobody holds but pending results, such as the frames under a list of their means.
namespace tilery::exec {

/// Is told of memory that this thread's tensors have come to hold.
void note_new_memory(const runtime::Buffer& buffer);

/// If enough of that has added up, evaluates the pending results that are much smaller than what
/// they pin: those on the device of `newest`, and before it.
void release_pinned_memory(const graph::Node& newest);

/// Whether it may be read for a result that nobody has asked for. Memory without an owner may be
/// gone by now, and a file may have changed.
bool is_safe_to_read(const runtime::Buffer& buffer);

}  // namespace tilery::exec
