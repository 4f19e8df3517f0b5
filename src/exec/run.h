#pragma once

#include <span>

#include "plan/executable.h"

namespace tilery::exec {

/// Where the results lie that had no destination.
using Outputs = SmallVector<graph::Stored, 2>;

/// Plans `function`, or finds its plan, and runs that in memory.
Outputs run(const graph::Function& function, const transform::Steps& steps,
            std::span<const graph::Stored> destinations, plan::Results results);

}  // namespace tilery::exec
