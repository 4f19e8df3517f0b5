#pragma once

#include <optional>
#include <vector>

#include "ir/kernel.h"

// How a kernel's variables move through memory.
namespace tilery::schedule {

using ir::Kernel;
using ir::Var;

/// The step of `access` for one step of `var`, away from wraps and borders.
Integer stride(const Kernel& kernel, const ir::Access& access, Var var);

/// The variable with the shortest stride other than 0.
std::optional<Var> fastest_variable(const Kernel& kernel, const ir::Access& access);

std::vector<Var> members(const ir::VarSet& variables);

/// How many places `access` goes to, at most.
Integer footprint(const Kernel& kernel, const ir::Access& access);

/// The steps of the most deeply nested loop.
Integer work(const Kernel& kernel);

/// The elements whose reduction takes as long as a step: more for an item, or many loads.
std::int64_t step_weight(const Kernel& kernel);

/// Of all its reductions, for one result each.
int state_bytes(const Kernel& kernel);

/// With little work, a kernel gets no code of its own for its extents, which would only cost
/// compiles.
bool is_worth_tuning(const Kernel& kernel);

/// The variable along which neighbouring lanes make a reduction cheapest: one that it reduces, one
/// that a reduction inside it reduces, or one that its result depends on.
Var best_lane_variable(const Kernel& kernel, const ir::Reduction& reduction);

/// For a kernel without reductions, the loads that run along another loop than the innermost,
/// and that loop. No loads if the kernel is not a transposition.
struct Transposition {
  Var along = 0;
  std::vector<ir::ValueId> loads;
};
Transposition find_transposition(const Kernel& kernel);

/// Makes `along` the loop just outside the innermost, so that the two span a tile.
void move_beside_innermost(Kernel& kernel, Var along);

/// The loads that run along `along` and take longer steps along the kernel's innermost loop.
std::vector<ir::ValueId> transposed_loads(const Kernel& kernel, Var along);

}  // namespace tilery::schedule
