#pragma once

#include <optional>
#include <vector>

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

/// Evenly spaced runs of values in one buffer. That of a load may have values to spare, also past
/// the buffer's ends; that of a store has none.
struct Region {
  struct Dimension {
    std::int64_t stride = 1;
    std::int64_t count = 1;
    /// For a window that lies across a wrap: from step `wraps_at` on, it is `period` steps back.
    std::int64_t wraps_at = INT64_MAX;
    std::int64_t period = 0;
  };
  /// The value at `address` for each point of `extents`, in row-major order.
  struct Listing {
    index::Expr address;
    index::Extents extents;
  };

  int buffer = 0;
  int value_bytes = 1;
  bool is_store = false;
  std::int64_t first = 0;
  /// Innermost first; that one has stride 1.
  std::vector<Dimension> dimensions{};
  /// Its byte in the stage, where its runs lie back to back.
  std::int64_t staged_at = 0;
  /// If it has one, it is fetched value by value, and its one dimension only counts them.
  std::optional<Listing> listing{};

  std::int64_t volume() const;
  std::int64_t bytes() const;
  /// The values in the run that goes on from so far into the packed region.
  std::int64_t run_length(std::int64_t packed = 0) const;
  /// Not counting those that a wrap adds.
  std::int64_t run_count() const;
  /// Where in the buffer the value lies that is so far into the packed region.
  std::int64_t address_of(std::int64_t packed) const;
};

/// A touch as a tile makes it.
struct Place {
  /// A buffer's number, or the count of buffers plus a region's. Negative if it never happens.
  int slot = -1;
  index::Expr address{};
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
  std::int64_t loaded_bytes = 0;
  std::int64_t bytes = 0;
};

/// Listings are slow, but need no more room for a load than the values that it reads.
enum class Packing : std::uint8_t { boxes, listings };

Tile stage(const Footprint& footprint, Box box, Packing packing = Packing::boxes);

}  // namespace tilery::tiles
