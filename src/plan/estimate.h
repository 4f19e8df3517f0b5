#pragma once

#include <vector>

#include "core/tracked.h"
#include "graph/function.h"
#include "schedule/schedule.h"

namespace tilery::plan {

/// In additions. Reading a temporary competes for memory with the rest of the kernel.
inline constexpr double reload_cost = 4;

/// What the planner weighs about one entry of a function.
struct Estimate {
  /// The time to compute one element from stored tensors, in additions. What is broadcast is left
  /// out: it is hoisted or stored on its own account. For a call, it is the time of an item.
  Tracked<double> cost;
  /// Storing it would take far more memory than the job's inputs and outputs do.
  bool is_expanding = false;
};

/// One for each entry. Those that `are_stored`, if that is given, cost their readers only a load.
std::vector<Estimate> estimate(const graph::Function& function, const schedule::Tuning& tuning,
                               const std::vector<bool>& are_stored = {});

/// For each entry, about the part of its elements that the results need.
std::vector<double> needed_shares(const graph::Function& function);

/// Whether to store a tensor of `size` elements, if otherwise `evaluations` would be computed.
bool is_worth_storing(const Estimate& estimate, Integer size, Tracked<double> evaluations);

}  // namespace tilery::plan
