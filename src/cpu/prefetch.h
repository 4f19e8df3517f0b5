#pragma once

#include <optional>
#include <span>

#include "cpu/geometry.h"
#include "cpu/lane_access.h"

namespace tilery::cpu {

/// How many `Sections` suit the first lane loop, given the rest of `geometry`. The count orders
/// sums, so it must not depend on the host.
int section_count(const Geometry& geometry);

/// How far ahead of `groups[number]` to ask for memory, if at all: the hardware's prefetcher falls
/// behind a loop that computes much. `has_walked_row` says that an earlier pass has read the row.
std::optional<Ahead> prefetch_distance(const Geometry& geometry,
                                       std::span<const ir::AccessGroup> groups, std::size_t number,
                                       bool has_walked_row);

}  // namespace tilery::cpu
