#pragma once

#include <memory>
#include <span>

#include "exec/streaming/sweep.h"

namespace tilery::exec {

/// Runs a kernel on each tile. A kernel that reduces needs the merge `order` of the whole.
Sweep sweep_of(const runtime::Backend& backend, std::shared_ptr<const schedule::Schedule> whole,
               const schedule::MergeOrder& order = {}, std::span<const std::uint64_t> scalars = {});

}  // namespace tilery::exec
