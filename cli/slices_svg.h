#pragma once

#include <string>

#include "tilery/affine_map.h"

namespace tilery::cli {

/// An SVG with a panel for each tile: its place in the domain, and its slice and pieces in the
/// operand. `whole` is the slice of the whole domain.
std::string draw_slices(const AffineMap& map, const TileSlice& whole, const Shape& tile);

}  // namespace tilery::cli
