#pragma once

#include <functional>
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

/// Runs a loaded executable on the buffers and scalars of its job. An owner may be null, unless a
/// user's code gets that buffer.
Outputs run_executable(const plan::Executable& executable, const runtime::Backend& backend,
                       Pointers pointers, plan::Job::List<runtime::BufferPtr> owners,
                       std::span<const std::uint64_t> scalars);

/// Calls `work`, which uses `buffers`, on the terms of files and borrowed memory. It waits for the
/// device unless all loans are stream-ordered, and their owners outlive the work.
void with_buffers(std::span<const runtime::BufferPtr> buffers, const runtime::Backend& backend,
                  const std::function<void()>& work);

/// Launches the kernels of a loaded plan. It adds its temporaries to `buffers`.
void run_plan(const plan::Plan& plan, const runtime::Backend& backend, Pointers& buffers,
              std::span<const std::uint64_t> scalars);

}  // namespace tilery::exec
