#pragma once

#include <functional>
#include <vector>

#include "ir/kernel.h"

namespace tilery::schedule {

/// Reserves a temporary of so many bytes, and gives its buffer number.
using Reserve = std::function<int(Integer)>;

/// Reductions with the same loops and variables that depend on no other.
struct Extraction {
  std::vector<int> reductions{};
  /// Their variables, in the order in which their states are to lie in memory.
  std::vector<ir::Var> rows;
  /// At most this many points are reduced to one stored state.
  Integer block{};
  /// Whether the states of one row lie side by side, or those of one block.
  bool blocks_are_adjacent = false;
};

/// Moves reductions to kernels of their own, which store a state for each block. The last kernel
/// of the result is the rest, which merges those states. Blocks depend on `extraction` alone, so
/// the merge tree is the same however many workers there are.
std::vector<ir::Kernel> extract(const ir::Kernel& kernel, const Extraction& extraction,
                                const Reserve& reserve);

}  // namespace tilery::schedule
