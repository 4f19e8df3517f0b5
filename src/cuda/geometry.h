#pragma once

#include <vector>

#include "ir/access_group.h"
#include "schedule/kept_rows.h"
#include "schedule/layout.h"
#include "schedule/schedule.h"

namespace tilery::cuda {

/// A kernel, and how it meets the grid. Each of its lists of loops is flattened to one loop: one
/// for rows, one for what follows them, one for each reduction. A transposition keeps two more.
struct Geometry {
  schedule::Schedule schedule;
  int threads = 256;
  /// Its lanes are the threads that work on one row.
  schedule::MergeOrder order{};
  /// For lanes across results: a reduced loop that the threads of a row share, a warp apart.
  std::optional<ir::Var> down{};
  /// If it has loads, square tiles of this side turn them in shared memory. The kernel's
  /// last two loops then are `transposition.along` and the one that the stores run along.
  schedule::Transposition transposition{};
  int tile_side = 0;
  /// What it keeps lies in shared memory.
  schedule::Nest nest{};
  /// The shared memory that a thread needs for its short rows, if it has any.
  int short_row_bytes = 0;
};

/// One geometry, or two where wide accesses leave a remainder.
std::vector<Geometry> choose_geometry(const schedule::Schedule& schedule);

/// Larger bodies have enough loads in flight by themselves, and copies of them compile slowly.
inline constexpr std::size_t max_batched_values = 48;

/// The widest access, and the alignment of the pointers that kernels get.
inline constexpr int access_bytes = 16;

/// How many members of `group`, from `start` on, one aligned access can move.
int access_width(const ir::AccessGroup& group, std::size_t start);

/// The accesses that move all of them.
std::int64_t access_count(const ir::AccessGroup& group);

}  // namespace tilery::cuda
