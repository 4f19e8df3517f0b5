#pragma once

#include <span>

#include "plan/job.h"
#include "runtime/backend.h"

namespace tilery::exec {

/// Launches the plan of `job`, whose outputs have their memory. `destinations` are those that the
/// job was made with.
void run(plan::Job& job, const runtime::Backend& backend,
         std::span<const graph::Stored> destinations);

}  // namespace tilery::exec
