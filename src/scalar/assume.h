#pragma once

#include <optional>
#include <vector>

#include "scalar/program.h"

// What a program comes to where one of its booleans is known.
namespace tilery::scalar {

/// `program` where the boolean instruction `known` is `value`. All instructions keep their numbers,
/// so some are unused.
Program assuming(Program program, int known, bool value);

/// What becomes of a loop's state once a boolean of its step has been false.
struct Standstill {
  /// For each part of the state, whether no step changes it.
  std::vector<bool> is_kept;
  /// Or whether the first adds 0.0 to it, which may change the sign of a zero, and no other does.
  std::vector<bool> is_settled;
};

/// Nothing unless `mask` provably stays false, and looks nothing up. The first `state_size` inputs
/// and outputs of `step` are the state, and its other inputs never change.
std::optional<Standstill> standstill(const Program& step, std::size_t state_size, int mask);

}  // namespace tilery::scalar
