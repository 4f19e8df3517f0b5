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

std::vector<std::int64_t> offsets_of(const Box& box);
std::vector<std::int64_t> sizes_of(const Box& box);
/// Saturates.
std::int64_t point_count(const Box& box);

/// How many boxes of extents `tile` cover `domain`.
std::int64_t tile_count(std::span<const std::int64_t> domain, std::span<const std::int64_t> tile);
/// Writes the one with this row-major number to `box`, which has room for every dimension.
void locate(std::span<const std::int64_t> domain, std::span<const std::int64_t> tile,
            std::int64_t number, std::span<Piece> box);

/// A domain cut into boxes of one shape; the last along each dimension may be short.
struct Tiling {
  std::vector<std::int64_t> domain;
  std::vector<std::int64_t> tile;

  std::int64_t count() const { return tile_count(domain, tile); }
  void locate(std::int64_t number, std::span<Piece> box) const {
    tiles::locate(domain, tile, number, box);
  }
};

/// The box of an operand that holds all that `map` touches from a tile that is not empty. It is the
/// smallest one, unless a search of bounded work cannot find that; `tight` learns which.
Box slice(const index::Map& map, const Box& tile, bool* tight = nullptr);

/// Cuts a tile that is not empty into at most `limit` boxes, in the order of their offsets. Each
/// cut lies where a division of `map` wraps, and makes the slices smaller in sum.
std::vector<Box> split_at_seams(const index::Map& map, const Box& tile, int limit);

}  // namespace tilery::tiles
