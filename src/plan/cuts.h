#pragma once

#include <vector>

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

}  // namespace tilery::plan
