#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "index/expr.h"
#include "tilery/affine_map.h"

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

/// Reads MLIR's syntax. An error names its column.
WrittenMap parse(std::string_view text, const AffineMap::Symbols& symbols);

/// Which limit on size `expr` breaks, beside results of `other_terms` terms. It throws an
/// OverflowError if `expr` holds -2^63.
std::optional<std::string> broken_limit(const Expr& expr, std::int64_t other_terms);

}  // namespace tilery::index
