#pragma once

#include <vector>

#include "tile/region.h"
#include "tile/tiling.h"

// Which parts of its buffers a tile touches, and where they lie once they are packed side by side.
namespace tilery::tiles {

/// A load or a store. Its address counts values of `value_bytes`.
struct Touch {
  int buffer = 0;
  int value_bytes = 1;
  bool is_store = false;
  index::Expr address;
  /// Memory is touched only where all of these are at least 0.
  std::vector<index::Expr> guards{};
};

/// All that a nest of loops touches. No buffer is both loaded and stored, nor any value stored
/// twice.
struct Footprint {
  index::Extents extents;
  /// Those that tiles cut, outermost first.
  std::vector<index::Var> loops;
  std::vector<Touch> touches;
  /// For each buffer: whether it must be staged. The others are used where they lie.
  std::vector<bool> is_staged{};
};

/// A touch as a tile makes it.
struct Place {
  /// Counts the footprint's buffers, then the tile's regions, and then its anchors. Negative if it
  /// never happens.
  int slot = -1;
  index::Expr address{};
};

/// Where a tile starts in a buffer that is not staged. Its addresses count from there, so that
/// tiles of one shape have equal ones.
struct Anchor {
  int buffer = 0;
  int value_bytes = 1;
  std::int64_t first = 0;
};

struct Tile {
  /// For each of the footprint's loops.
  Box box;
  /// Inside the tile every variable starts at 0. `shifted` gives the footprint's from these.
  index::Extents extents{};
  index::Map shifted{};
  /// For each touch.
  std::vector<Place> places{};
  /// Loads first: they take the first `loaded_bytes` of the stage's `bytes`.
  std::vector<Region> regions{};
  std::vector<Anchor> anchors{};
  std::int64_t loaded_bytes = 0;
  std::int64_t bytes = 0;
};

/// Listings are slow, but need no more room for a load than the values that it reads.
enum class Packing : std::uint8_t { boxes, listings };

Tile stage(const Footprint& footprint, Box box, Packing packing = Packing::boxes);

}  // namespace tilery::tiles
