#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/expr.h"
#include "tilery/kernel/partition.h"

namespace tilery::tiles {

using Piece = kernel::Piece<std::int64_t>;

/// One piece of each dimension.
using Box = std::vector<Piece>;

/// A domain cut into boxes of one shape; the last along each dimension may be short.
struct Tiling {
  index::Extents domain;
  index::Extents tile;

  std::int64_t count() const;
  /// Writes the tile with this row-major number to `box`, which has room for every dimension.
  void locate(std::int64_t number, std::span<Piece> box) const;
};

/// The box of an operand that holds all that `map` touches from a tile that is not empty. The map
/// is simplified over the tile first, so a mod that does not wrap there costs no tightness.
Box slice(const index::Map& map, const Box& tile);

}  // namespace tilery::tiles
