#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tilery/affine_map.h"

namespace tilery::cli {

struct SlicesCommand {
  std::string map;
  AffineMap::Symbols symbols;
  Shape domain;
  /// Positive, with the rank of `domain`.
  Shape tile;
  bool json = false;
  std::optional<std::string> svg;
};

void run_slices(const SlicesCommand& command);

/// Visits the offsets and sizes of each tile in row-major order, however many there are.
void for_each_tile(const Shape& domain, const Shape& tile,
                   const std::function<void(const Point&, const Shape&)>& visit);

/// "[2:3, 0:16]"
std::string box_text(const Point& offsets, const Shape& sizes);

/// An SVG with a panel for each tile: its place in the domain, and its slice and pieces in the
/// operand. `whole` is the slice of the whole domain.
std::string draw_slices(const AffineMap& map, const TileSlice& whole, const Shape& tile);

}  // namespace tilery::cli
