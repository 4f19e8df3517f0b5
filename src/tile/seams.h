#pragma once

#include "tile/tiling.h"

namespace tilery::tiles {

/// Cuts a tile that is not empty into at most `limit` boxes, in the order of their offsets. Each
/// cut lies where a division of `map` wraps, and makes the slices smaller in sum.
std::vector<Box> split_at_seams(const index::Map& map, const Box& tile, int limit);

}  // namespace tilery::tiles
