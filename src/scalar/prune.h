#pragma once

#include <vector>

#include "scalar/program.h"

// Removal of dead code, which goes through loops.
namespace tilery::scalar {

/// `program` without what its outputs do not need. It keeps all its inputs.
Program pruned(Program program);

/// Drops the state and the invariants that the `used` parts of the final state do not need. Gives
/// the new place of each of those.
std::vector<int> prune(Loop& loop, const std::vector<bool>& used);

}  // namespace tilery::scalar
