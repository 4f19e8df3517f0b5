#pragma once

#include <optional>
#include <vector>

#include "index/expr.h"

namespace tilery::index {

/// Expressions over a nest of loops, which may stand for another nest.
struct Nest {
  Extents extents;
  /// Outermost first.
  std::vector<Var> loops;
  Map exprs;
  /// For each variable, its value at a point of the other nest.
  Map coordinates;
};

/// Undoes reshapes. Where the first expression divides a sum of variables, the quotient and the
/// remainder become loops, and those that no longer matter go. At `coordinates` every expression
/// has the value that it had, but the new nest may have more points. Nothing if no division went.
std::optional<Nest> unfold(Nest nest);

}  // namespace tilery::index
