#pragma once

#include <vector>

#include "ir/nest.h"
#include "schedule/schedule.h"

namespace tilery::schedule {

/// How a kernel's values are placed, where several stages walk the same row, as in a softmax.
struct Nest {
  std::vector<ir::Block> blocks;
  /// The costly values that one walk stores for those after it, one for each step of `along`.
  std::vector<ir::ValueId> kept{};
};

/// Keeps nothing if a row's values would pass `max_row_bytes`. Otherwise the loop after the rows
/// may become `along` itself. No result changes by a bit.
Nest nest_keeping_rows(Schedule& schedule, std::int64_t max_row_bytes);

}  // namespace tilery::schedule
