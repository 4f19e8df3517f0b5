#pragma once

#include <span>

#include "exec/streaming/scope.h"
#include "plan/job.h"

namespace tilery::exec {

/// Runs the plan that `job` has in memory, a tile at a time. `outputs` has the home of each root's
/// first element.
void stream(Scope& scope, const plan::Job& job, std::span<const Home> outputs);

/// Likewise for one node that is not empty, in row-major order.
void stream(Scope& scope, const graph::NodePtr& root, const Home& output);

}  // namespace tilery::exec
