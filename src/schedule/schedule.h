#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/kernel.h"
#include "schedule/extract.h"

namespace tilery::schedule {

/// When to cut a reduction into blocks, so that few results still keep a device busy.
struct BlockRule {
  /// With this many results no blocks are needed.
  std::int64_t enough_rows;
  /// Half as many if a state is larger than a word, as they are all stored and read again.
  std::int64_t wanted_states;
  std::int64_t min_block;
  /// Less work than this is not worth a second kernel.
  std::int64_t min_work;
};

/// A kind of device, as far as loops are concerned. Nothing here may depend on the machine at
/// hand, since it decides the order of floating-point sums.
struct Tuning {
  BlockRule along;
  BlockRule across;
  /// See `unroll_tiny_loops`.
  int min_inner_bytes;
  /// Runs up to this long, with those of other results between them, are each a block. Memory is
  /// then read in order.
  std::int64_t max_run_as_block = 0;
  /// The time of a kernel's start, and of moving a byte, in that of an addition of one element.
  double launch_cost = 0;
  double byte_cost = 0;
  /// What it adds to a load that its index wraps.
  double wrap_cost = 0;
};

/// The choices of a device that shape its merge trees.
struct MergeOrder {
  /// Vector lanes or threads that share a reduction.
  int lanes = 1;
  /// Neighbouring elements that a lane merges first.
  std::int64_t neighbours = 1;
  /// Whether a lane takes a few steps at a time: the CPU's strips, a GPU's batches.
  bool in_batches = false;
  /// Equal parts of the reduced loop, from which the CPU takes its vectors in turn.
  int sections = 1;
  /// The most steps that a GPU's lane sweeps at once.
  int swept_steps = 1;
};

/// A kernel in one of the two forms that the emitters know.
struct Schedule {
  ir::Kernel kernel;
  /// If none, lanes lie *across* results: along the kernel's last loop, each lane reducing for
  /// itself, in one pass at most. Otherwise they lie *along* each pass whose last loop this is,
  /// are merged after it, and then lie along the kernel's last loop if that is no row loop.
  std::optional<ir::Var> along;
  /// The leading loops, which workers share out. All passes run inside them and outside the rest.
  std::size_t row_loops = 0;
  /// For a part of a kernel, that of the whole. Otherwise the device chooses.
  std::optional<MergeOrder> order{};

  std::span<const ir::Var> rows() const { return std::span(kernel.loops).first(row_loops); }
  Integer row_count() const { return kernel.points(rows()); }
  /// Whether any loop follows the row loops.
  bool has_columns() const { return kernel.loops.size() > row_loops; }
};

/// With lanes across results, and every loop a row loop.
Schedule schedule_across(ir::Kernel kernel);

/// Turns a fused kernel into kernels to be run in order.
std::vector<Schedule> make_schedules(ir::Kernel kernel, const Tuning& tuning,
                                     const Reserve& reserve);

}  // namespace tilery::schedule
