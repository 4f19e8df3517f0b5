#pragma once

#include <set>
#include <string>

#include "index/expr.h"

namespace tilery::index {

/// A map with what it takes to print it as it was written.
struct WrittenMap {
  int dimensions = 0;
  Map results;
  /// `x ceildiv c` is held as `-(-x floordiv c)`, which adds nothing that could overflow. These are
  /// the floordivs that came from one.
  std::set<Expr> ceilings{};
};

/// In MLIR's syntax: "(d0, d1) -> (d0 ceildiv 2, d1)".
std::string to_string(const WrittenMap& map);

}  // namespace tilery::index
