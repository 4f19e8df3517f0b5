#pragma once

#include <optional>
#include <vector>

#include "tile/staging.h"

namespace tilery::tiles {

struct TileLimits {
  /// A tile is cut down to this, unless that would mostly read the same things again.
  std::int64_t preferred_bytes = INT64_MAX;
  /// And to this in any case, unless it is a single point.
  std::int64_t max_bytes = INT64_MAX;
  std::int64_t max_points = INT64_MAX;
  /// What its work takes of `max_bytes` for each point, beside its stage.
  std::int64_t working_bytes = 0;

  /// Of its stage and its work.
  std::int64_t bytes_of(const Tile& tile) const;
};

/// Cuts a nest of loops into tiles, one at a time. Each cut is the one that leaves the least to
/// move: so a roll is cut at its wrap, and a transposition into squares.
class Cutter {
 public:
  /// The footprint must outlive it.
  Cutter(const Footprint& footprint, TileLimits limits);

  std::optional<Tile> next();

 private:
  const Footprint& footprint_;
  TileLimits limits_;
  /// The next one is last.
  std::vector<Tile> waiting_;
};

/// Of cutting and starting a tile, in bytes that could be moved in that time.
inline constexpr double tile_cost = 128 << 10;

/// Of all the cutter's tiles, in that unit and by a sample. Infinite if one does not fit.
double estimate_cost(const Footprint& footprint, const TileLimits& limits);

}  // namespace tilery::tiles
