#pragma once

#include "ir/kernel.h"

namespace tilery::schedule {

inline constexpr std::int64_t max_tiny_extent = 16;

/// The same computation in the simplest loops: split where that removes a division, reduced in the
/// order of memory, and merged wherever every index allows it.
ir::Kernel normalize(ir::Kernel kernel);

/// Spells out tiny loops that would leave most lanes idle, so that lanes can run along a long one.
/// The innermost loop of a kernel without reductions stays if it moves `min_inner_bytes`.
ir::Kernel unroll_tiny_loops(ir::Kernel kernel, int min_inner_bytes);

/// Whether `factor` copies of what depends on `var` leave a kernel that compiles quickly.
bool can_unroll(const ir::Kernel& kernel, ir::Var var, Integer factor);

}  // namespace tilery::schedule
