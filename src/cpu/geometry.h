#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cpu/panels.h"
#include "schedule/kept_rows.h"

namespace tilery::cpu {

/// A kernel, and how it meets the vector units and the threads.
struct Geometry {
  schedule::Schedule schedule;
  int lanes = 1;
  /// The extents of a tile along the row loops. A tile is one task.
  index::Extents tile{};
  /// For lanes across results: take a few reduced steps over the whole width of a tile at a time,
  /// with the states in scratch memory, so that memory is read in long rows.
  bool in_strips = false;
  /// How many steps those are.
  std::int64_t strip_steps = 0;
  /// Of the lane loop that first reads memory; see `Sections`.
  int sections = 1;
  /// The output is too large to be found in a cache later.
  bool streams_stores = false;
  /// See `ItemAccess`. Its code is the same for any number of items.
  bool stages_items = false;
  /// The input is too large to be in a cache now.
  bool prefetches = false;
  /// A tile is so long that it must ask now and then whether to go on.
  bool is_long = false;
  schedule::Nest nest{};
  /// If there are panels, `fill` runs before each tile. Its last loop but one counts squares.
  std::optional<Panels> panels{};
  std::shared_ptr<const Geometry> fill{};
};

/// One geometry, or two where a transposition leaves a remainder.
std::vector<Geometry> choose_geometry(const schedule::Schedule& schedule);

}  // namespace tilery::cpu
