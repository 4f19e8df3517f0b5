#pragma once

#include <span>

#include "plan/executable.h"

namespace tilery::exec {

/// Where the results lie that had no destination.
using Outputs = SmallVector<graph::Stored, 2>;

/// Plans `function`, or finds its plan, and runs that in memory.
Outputs run(const graph::Function& function, const transform::Steps& steps,
            std::span<const graph::Stored> destinations, plan::Results results);

/// Whether `run` would take one kernel, which loads all that an element needs before it stores it.
bool is_one_kernel(const graph::Function& function, std::span<const graph::Stored> destinations);

using Pointers = plan::Job::List<std::byte*>;

/// Launches the kernels of a loaded plan. It adds its temporaries to `buffers`.
void run_plan(const plan::Plan& plan, const runtime::Backend& backend, Pointers& buffers,
              std::span<const std::uint64_t> scalars);

}  // namespace tilery::exec
