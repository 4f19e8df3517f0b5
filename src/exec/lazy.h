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

}  // namespace tilery::exec
