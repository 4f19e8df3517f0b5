#pragma once

#include <functional>
#include <optional>

#include "transform/steps.h"

namespace tilery::transform {

struct RollOptions {
  /// Whether the state of a loop that is not elementwise may hold an entry.
  std::function<bool(int entry)> may_store;
  /// Whether numbers that differ from step to step may be looked up in a table.
  bool may_look_up = true;
};

/// `function`, with a `graph::Loop` in place of each long run of equal steps, if it has any. Runs
/// in the steps of others go first, so another pass may find more. It has the same leaves, and
/// tables.
std::optional<graph::Nodes> roll(const graph::Function& function, const Steps& steps,
                                 const RollOptions& options);

}  // namespace tilery::transform
