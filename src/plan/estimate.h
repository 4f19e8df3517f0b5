#pragma once

#include <vector>

#include "plan/job.h"

namespace tilery::plan {

/// What the planner weighs about one entry of a trace.
struct Estimate {
  /// The time to compute one element from stored tensors, in additions. What is broadcast is left
  /// out: it is hoisted or stored on its own account.
  double cost = 0;
  /// Storing it would take far more memory than the job's inputs and outputs do.
  bool is_expanding = false;
};

/// One for each entry. Depends only on what `Job::key` holds.
std::vector<Estimate> estimate(const Job& job);

/// Whether to store a tensor of `size` elements, if otherwise `evaluations` would be computed.
bool is_worth_storing(const Estimate& estimate, std::int64_t size, double evaluations);

}  // namespace tilery::plan
