#pragma once

#include <optional>
#include <string_view>

#include "index/print.h"
#include "tilery/affine_map.h"

namespace tilery::index {

/// Reads MLIR's syntax. An error names its column.
WrittenMap parse(std::string_view text, const AffineMap::Symbols& symbols);

/// Which limit on size `expr` breaks, beside results of `other_terms` terms. It throws an
/// OverflowError if `expr` holds -2^63.
std::optional<std::string> broken_limit(const Expr& expr, std::int64_t other_terms);

}  // namespace tilery::index
