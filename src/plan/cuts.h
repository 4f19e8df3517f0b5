#pragma once

#include <vector>

#include "graph/control.h"
#include "runtime/backend.h"
#include "transform/steps.h"

namespace tilery::plan {

/// A place between two steps of a loop, where its state is stored.
struct Cut {
  /// In `Steps::order`.
  int place = 0;
  std::vector<int> states;
  /// So many more of the loop's stretches follow.
  int stretches_left = 0;
};

/// In order. A loop is cut into equal stretches, which so share one plan. Each has as many steps as
/// it pays to fuse.
std::vector<Cut> choose_cuts(const graph::Function& function, const transform::Steps& steps,
                             const runtime::Backend& backend, bool is_streamed);

/// How many steps of `loop` it pays to fuse. Of its operands, only those after the state count.
int steps_per_stretch(const graph::Loop& loop, std::span<const graph::NodePtr> operands,
                      const runtime::Backend& backend, bool is_streamed);

/// For each entry, whether it should not be stored as a state: fusion computes only what is read,
/// and stores only what it must.
std::vector<bool> is_better_fused(const graph::Function& function);

/// A tensor of that type in memory that is nowhere, to sketch a plan with.
graph::NodePtr stand_in_for(const graph::Node& node);

}  // namespace tilery::plan
