#pragma once

#include <vector>

#include "ir/kernel.h"

namespace tilery::ir {

struct Pass;

/// Straight-line values, then the reductions that they make ready.
struct Stage {
  std::vector<ValueId> values;
  std::vector<Pass> passes;
  /// See schedule/kept_rows.h: loaded before the values, and stored after them.
  std::vector<ValueId> recalled{};
  std::vector<ValueId> kept{};
};

/// What is computed once some loops are entered, in order.
using Block = std::vector<Stage>;

/// Reductions that share one walk over their loops.
struct Pass {
  std::vector<Var> loops;
  std::vector<int> reductions;
  Block body;
};

/// The parts of the states of all its reductions, in order.
std::vector<ValueId> states(const Kernel& kernel, const Pass& pass);

/// Whether any of its reductions is swept.
bool has_sweeps(const Kernel& kernel, const Pass& pass);

/// Places each value in the outermost loop that binds its variables. Block i runs inside the first
/// i of the kernel's loops; the stores follow the last block. A reduced value is listed in the
/// stage after its pass.
std::vector<Block> nest(const Kernel& kernel);

}  // namespace tilery::ir
