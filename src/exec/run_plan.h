#pragma once

#include <span>

#include "plan/plan.h"

namespace tilery::exec {

using Pointers = plan::Job::List<std::byte*>;

/// Launches the kernels of a loaded plan. It adds its temporaries to `buffers`.
void run_plan(const plan::Plan& plan, const runtime::Backend& backend, Pointers& buffers,
              std::span<const std::uint64_t> scalars);

}  // namespace tilery::exec
