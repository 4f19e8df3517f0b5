#pragma once

#include "schedule/schedule.h"
#include "tile/staging.h"

namespace tilery::schedule {

/// Its loads, then its stores.
tiles::Footprint footprint_of(const ir::Kernel& kernel);

/// The kernel that does one tile of that footprint, with the tile's slots for buffers. Given the
/// merge order of the whole, it computes the same bits.
Schedule part_of(Schedule whole, const tiles::Tile& tile);

}  // namespace tilery::schedule
