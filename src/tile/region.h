#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "index/expr.h"

namespace tilery::tiles {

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
  /// Whether its runs start so far apart that a system call for each costs less than mapping the
  /// pages of their file.
  bool has_distant_runs() const;
  /// Where in the buffer the value lies that is so far into the packed region.
  std::int64_t address_of(std::int64_t packed) const;
};

}  // namespace tilery::tiles
