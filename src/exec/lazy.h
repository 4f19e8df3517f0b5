#pragma once

#include <span>

#include "graph/function.h"
#include "transform/steps.h"

// Evaluations that nobody asked for. They keep the work and the memory that are pending bounded.
// What depends on a parameter is never evaluated.
namespace tilery::exec {

/// Is told of each new operation, and of each view of memory.
void record(const graph::NodePtr& node);

/// Runs the steps of a loop in `function` but the last, if others have built on them too. Each of
/// those would otherwise redo them. Says whether it did.
bool run_shared_steps(const graph::Function& function, const transform::Steps& steps);

/// Is told of memory that this thread's tensors have come to hold.
void note_new_memory(const runtime::Buffer& buffer);

/// If enough of that has added up, evaluates the pending results that are much smaller than the
/// memory that they alone hold: those on the device of `newest`, and before it.
void release_pinned_memory(const graph::Node& newest);

/// Whether it may be read for a result that nobody has asked for. Memory without an owner may be
/// gone by now, and a file may have changed.
bool is_safe_to_read(const runtime::Buffer& buffer);

}  // namespace tilery::exec
