#include "cuda/geometry.h"

#include <algorithm>
#include <bit>

#include "core/checked.h"
#include "cuda/gpu.h"
#include "cuda/short_rows.h"
#include "ir/rewrite.h"
#include "schedule/late_loads.h"
#include "schedule/normalize.h"

namespace tilery::cuda {
namespace {

using ir::Kernel;
using ir::Var;

constexpr int usual_threads = 256;
/// With fewer rows, some multiprocessors would have one block or none.
constexpr std::int64_t plenty_of_rows = 256;
constexpr std::int64_t wide_steps_per_thread = 4;
constexpr std::int64_t narrow_steps_per_thread = 8;
constexpr std::int64_t min_row_threads = 4;
constexpr std::int64_t max_widened_stride = 64;
/// Batches of wider steps would push each other out of the first cache.
constexpr std::int64_t max_widened_reduced_stride = 4;
constexpr int shared_bytes = 40 << 10;
/// More would leave room for fewer threads on a multiprocessor.
constexpr int kept_bytes_per_thread = 160;
constexpr int min_transposed_extent = 16;
/// To keep a GPU busy with reductions.
constexpr std::int64_t enough_threads = 1 << 17;
constexpr std::int64_t max_sharing_rows = 4;
/// Columns are shared until there are so many threads, before each takes several.
constexpr std::int64_t wanted_column_threads = 1 << 20;
constexpr std::int64_t max_column_lanes = 16;
constexpr std::int64_t min_column_steps = 8;
/// Half the threads of a block put their states in shared memory, and padding can add 7/9.
constexpr int max_column_state_bytes = 96;

/// Where states cost as much to merge as several elements, a thread takes so many times the usual.
constexpr std::int64_t swept_share = 4;
/// It takes as many as this, if rows are plenty and each access still fills whole sectors.
constexpr std::int64_t max_swept_share = 128;
constexpr std::int64_t min_swept_wide_lanes = 8;
constexpr std::int64_t min_swept_narrow_lanes = 16;
constexpr std::int64_t max_swept_columns = 2;
/// The elements of a swept batch wait in registers for the second sweep.
constexpr std::int64_t swept_batch_bytes = 128;
constexpr std::int64_t min_swept_elements = 8;
constexpr std::size_t max_swept_batch_values = 12 * max_batched_values;
/// Long merges make a step's values many, though its loads are few.
constexpr std::size_t max_batched_merging_values = 5 * max_batched_values;

Kernel flattened(const Kernel& kernel, const std::vector<Var>& loops) {
  return loops.size() > 1 ? ir::flatten(kernel, loops) : kernel;
}

void flatten_loops(schedule::Schedule& schedule) {
  Kernel& kernel = schedule.kernel;
  const auto lists = kernel.loop_lists();
  const auto columns = lists[0].begin() + static_cast<std::ptrdiff_t>(schedule.row_loops);
  kernel = flattened(flattened(kernel, {lists[0].begin(), columns}), {columns, lists[0].end()});
  schedule.row_loops = std::min<std::size_t>(schedule.row_loops, 1);
  for (const auto& loops : std::span(lists).subspan(1)) {
    kernel = flattened(kernel, loops);
    if (loops.size() > 1 && schedule.along == loops.back())
      schedule.along = ir::newest_variable(kernel);
  }
}

/// The steps of `var` that fill the widest access of the operand that needs the fewest.
std::int64_t steps_per_access(const Kernel& kernel, Var var,
                              std::int64_t max_stride = max_widened_stride) {
  std::int64_t steps = 0;
  const auto consider = [&](const ir::Access& access, ir::Type type) {
    const auto stride = absolute(schedule::stride(kernel, access, var));
    if (stride == 0 || stride > max_stride) return;
    const std::int64_t wanted = access_bytes / gcd(stride * size_of(type), access_bytes);
    steps = steps == 0 ? wanted : std::min(steps, wanted);
  };
  for (const ir::Value& value : kernel.values) {
    if (value.kind == ir::Value::Kind::load) consider(value.access, value.type);
  }
  for (const ir::Store& store : kernel.stores) {
    if (kernel.reductions.empty()) consider(store.access, kernel.values[store.value].type);
  }
  while (steps > 1 && !schedule::can_unroll(kernel, var, steps)) steps /= 2;
  return min(std::max<std::int64_t>(steps, 1), kernel.extents[var]);
}

/// The loads that move with `var`, and the stores. A reduction's few stores do not count.
std::vector<ir::AccessGroup> moving_groups(const Kernel& kernel, Var var) {
  std::vector<ir::ValueId> moving;
  for (ir::ValueId id = 0; id < std::ssize(kernel.values); ++id) {
    if (kernel.values[id].variables[var]) moving.push_back(id);
  }
  auto groups = ir::load_groups(kernel, moving);
  if (kernel.reductions.empty())
    std::ranges::move(ir::store_groups(kernel), std::back_inserter(groups));
  return groups;
}

std::int64_t access_count(const Kernel& kernel, Var var) {
  std::int64_t count = 0;
  for (const ir::AccessGroup& group : moving_groups(kernel, var))
    count += cuda::access_count(group);
  return count;
}

/// Gives each thread `steps` neighbouring steps of `var`, if that makes any access wider.
bool widen(Kernel& kernel, Var var, std::int64_t steps) {
  if (steps == 1 || kernel.extents[var] % steps != 0) return false;
  Kernel wide = ir::unroll_keeping_elements(kernel, var, steps);
  if (access_count(wide, ir::newest_variable(wide)) >= steps * access_count(kernel, var))
    return false;
  kernel = std::move(wide);
  return true;
}

/// Gives each thread neighbouring steps of the reduced loop, and chooses the threads of a row.
schedule::MergeOrder share_rows(Kernel& kernel, Var& along, Integer rows, bool has_columns) {
  if (!schedule::is_worth_tuning(kernel))
    return {kernel.extents[along] < usual_threads ? warp_threads : usual_threads};
  schedule::MergeOrder order;
  const auto steps = steps_per_access(kernel, along, max_widened_reduced_stride);
  if (kernel.extents[along] > steps && widen(kernel, along, steps)) {
    along = ir::newest_variable(kernel);
    order.neighbours = steps;
  }
  const bool is_wide = order.neighbours > 1;
  const bool sweeps = kernel.has_sweeps() && rows >= plenty_of_rows;
  auto share = is_wide ? wide_steps_per_thread : narrow_steps_per_thread;
  if (sweeps) share *= is_wide ? swept_share / 2 : swept_share;
  auto wanted = ceil_div(kernel.extents[along], share);
  // A row that is walked again should stay in the cache, so few may be in progress.
  if (sweeps && !has_columns) {
    wanted =
        min(wanted, max(max(ceil_div(kernel.extents[along] * order.neighbours, max_swept_share),
                            ceil_div(enough_threads, rows)),
                        is_wide ? min_swept_wide_lanes : min_swept_narrow_lanes));
  }
  wanted =
      min(max(wanted, min_row_threads), rows < plenty_of_rows ? max_block_threads : usual_threads);
  order.lanes = static_cast<int>(bit_ceil(wanted));
  return order;
}

Geometry along_rows(schedule::Schedule schedule, Var along) {
  Kernel& kernel = schedule.kernel;
  const auto order = schedule.order
                         ? *schedule.order
                         : share_rows(kernel, along, schedule.row_count(), schedule.has_columns());
  if (schedule.order && order.neighbours > 1) {
    kernel = ir::unroll_keeping_elements(kernel, along, order.neighbours);
    along = ir::newest_variable(kernel);
  }
  if (schedule.has_columns() && schedule::is_worth_tuning(kernel)) {
    widen(kernel, kernel.loops.back(), steps_per_access(kernel, kernel.loops.back()));
  }
  schedule.along = along;
  return {std::move(schedule), order.lanes > warp_threads ? order.lanes : usual_threads, order};
}

/// Whether the passes that have no others inside them have at most `most` values each.
bool suits_batches(const ir::Block& block, std::size_t most) {
  return std::ranges::all_of(block, [&](const ir::Stage& stage) {
    return std::ranges::all_of(stage.passes, [&](const ir::Pass& pass) {
      return pass.body.size() == 1 ? pass.body[0].values.size() <= most
                                   : suits_batches(pass.body, most);
    });
  });
}

bool has_long_merges(const Kernel& kernel) {
  constexpr std::size_t max_short_merge = 16;
  return std::ranges::any_of(kernel.reductions, [](const ir::Reduction& reduction) {
    return reduction.reducer->merge.code.size() > max_short_merge;
  });
}

/// The steps of a swept batch: as many as suit the registers and the compiler.
int swept_steps(const Geometry& geometry) {
  const Kernel& kernel = geometry.schedule.kernel;
  std::int64_t bytes = 0;
  for (const ir::Reduction& reduction : kernel.reductions) {
    if (kernel.is_swept(reduction))
      bytes += geometry.order.neighbours * size_of(kernel.values[reduction.state[0]].type);
  }
  if (bytes == 0) return 1;
  const auto room = schedule::is_worth_tuning(kernel) ? swept_batch_bytes : 0;
  auto steps = std::bit_floor<std::uint64_t>(
      std::max(room / bytes, ceil_div(min_swept_elements, geometry.order.neighbours)));
  const auto blocks = ir::nest(kernel);
  const auto is_small = [&](const ir::Block& block) {
    return suits_batches(block, max_swept_batch_values / steps);
  };
  while (steps > 1 && !std::ranges::all_of(blocks, is_small)) steps /= 2;
  return static_cast<int>(steps);
}

Geometry across_rows(Kernel kernel) {
  const int bytes = short_row_bytes(kernel);
  return {.schedule = schedule::schedule_across(std::move(kernel)),
          .threads = usual_threads,
          .short_row_bytes = bytes};
}

/// Whether all rows reduce over one operand, which a thread then loads once for several.
bool shares_an_operand(const Kernel& kernel, Var row) {
  bool shares = false;
  for (const ir::Value& value : kernel.values) {
    if (!value.reads_memory() || index::is_subset(value.variables, index::set_of(kernel.loops)))
      continue;
    if (value.variables[row]) return false;
    shares = true;
  }
  return shares;
}

/// The most rows, up to `wanted`, that a reducing thread can take without leaving too few threads.
std::int64_t rows_per_thread(const Kernel& kernel, Var row, int lanes, std::int64_t wanted) {
  const auto is_too_many = [&](std::int64_t rows) {
    return kernel.extents[row] / rows < enough_threads / lanes ||
           !schedule::can_unroll(kernel, row, rows) ||
           (lanes > 1 && rows * schedule::state_bytes(kernel) > max_column_state_bytes);
  };
  while (wanted > 1 && is_too_many(wanted)) wanted /= 2;
  return wanted;
}

std::vector<Geometry> widened_across_rows(const Kernel& kernel, int lanes) {
  if (kernel.loops.empty() || !schedule::is_worth_tuning(kernel) || short_row_bytes(kernel) > 0)
    return {across_rows(kernel)};
  const Var var = kernel.loops[0];
  const bool shares = shares_an_operand(kernel, var);
  auto steps = shares ? max_sharing_rows : steps_per_access(kernel, var);
  // Registers are better spent on long batches.
  if (kernel.has_sweeps()) steps = std::min(ceil_div(steps, 2), max_swept_columns);
  if (!kernel.reductions.empty()) steps = rows_per_thread(kernel, var, lanes, steps);
  const auto remainder = kernel.extents[var] % steps;
  const auto covered = kernel.extents[var] - remainder;
  Kernel main = remainder == 0 ? kernel : ir::restrict_to(kernel, var, 0, covered);
  if (shares && steps > 1) {
    main = ir::unroll(main, var, steps);
  } else if (!widen(main, var, steps)) {
    return {across_rows(kernel)};
  }
  std::vector<Geometry> parts{across_rows(std::move(main))};
  if (remainder > 0) parts.push_back(across_rows(ir::restrict_to(kernel, var, covered, remainder)));
  return parts;
}

/// The threads that share the loop `down` for one result.
int column_lanes(const Kernel& kernel, Var down) {
  if (schedule::state_bytes(kernel) > max_column_state_bytes) return 1;
  if (!schedule::is_worth_tuning(kernel)) {
    constexpr int usual_lanes = usual_threads / warp_threads;
    return kernel.extents[down] < usual_lanes * min_column_steps ? 1 : usual_lanes;
  }
  const auto least_steps = min_column_steps * (kernel.has_sweeps() ? swept_share : 1);
  const auto lanes = min(ceil_div(wanted_column_threads, kernel.points(kernel.loops)),
                         kernel.extents[down] / least_steps);
  return static_cast<int>(bit_floor(min(max(lanes, 1), max_column_lanes)));
}

std::vector<Geometry> down_columns(const schedule::Schedule& schedule, Var down) {
  const int lanes = schedule.order ? schedule.order->lanes : column_lanes(schedule.kernel, down);
  auto parts = widened_across_rows(schedule.kernel, lanes);
  if (lanes == 1) return parts;
  for (Geometry& part : parts) {
    part.threads = std::max(usual_threads, lanes * warp_threads);
    part.order.lanes = lanes;
    part.down = down;
  }
  return parts;
}

std::vector<Geometry> flat_geometries(schedule::Schedule schedule) {
  schedule.kernel.has_items = false;
  const bool is_along = schedule.along.has_value();
  // An inner reduction comes before the one that uses it.
  if (!is_along && !schedule.kernel.reductions.empty())
    schedule.along = schedule.kernel.reductions.back().loops.back();
  flatten_loops(schedule);
  if (!schedule.along) return widened_across_rows(schedule.kernel, 1);
  return is_along ? std::vector{along_rows(schedule, *schedule.along)}
                  : down_columns(schedule, *schedule.along);
}

/// Makes each step a square of narrow elements, so that a thread moves whole words each way.
void widen_both_ways(Kernel& kernel, Var& along, ir::Type type) {
  constexpr int word_bytes = 4;
  const std::int64_t steps = word_bytes / size_of(type);
  const Var lane = kernel.loops.back();
  if (steps < 2 || min(kernel.extents[along], kernel.extents[lane]) < steps * warp_threads ||
      !schedule::can_unroll(kernel, lane, steps * steps) ||
      !schedule::can_unroll(kernel, along, steps * steps)) {
    return;
  }
  Kernel wide = kernel;
  if (!widen(wide, along, steps)) return;
  const Var wide_along = ir::newest_variable(wide);
  if (!widen(wide, lane, steps)) return;
  kernel = std::move(wide);
  along = wide_along;
}

std::optional<Geometry> transposed(Kernel kernel) {
  const auto found = schedule::find_transposition(kernel);
  if (found.loads.empty()) return std::nullopt;
  Var along = found.along;
  const auto shorter = min(kernel.extents[along], kernel.extents[kernel.loops.back()]);
  if (shorter < min_transposed_extent || !schedule::is_worth_tuning(kernel)) return std::nullopt;
  schedule::move_beside_innermost(kernel, along);
  widen_both_ways(kernel, along, kernel.values[found.loads[0]].type);
  const std::vector<Var> others(kernel.loops.begin(), kernel.loops.end() - 2);

  Geometry geometry = across_rows(flattened(kernel, others));
  const Kernel& flat = geometry.schedule.kernel;
  geometry.transposition.along = along;
  int bytes = 0;
  const auto fits = [&](int side) { return bytes * side * (side + 1) <= shared_bytes; };
  for (const ir::ValueId load : schedule::transposed_loads(flat, along)) {
    bytes += size_of(flat.values[load].type);
    if (fits(warp_threads)) geometry.transposition.loads.push_back(load);
  }
  if (geometry.transposition.loads.empty()) return std::nullopt;
  const bool large = shorter > warp_threads && fits(2 * warp_threads);
  geometry.tile_side = large ? 2 * warp_threads : warp_threads;
  return geometry;
}

/// Light items are better taken several at a time, like elements, so that enough loads are in
/// flight.
bool takes_an_item_each(const Kernel& kernel) {
  constexpr std::size_t max_light_values = 64;
  constexpr int max_light_bytes = 24;
  if (!kernel.has_items || !kernel.reductions.empty()) return false;
  int bytes = 0;
  for (const ir::Value& value : kernel.values) {
    if (value.reads_memory() && value.variables.any()) bytes += size_of(value.type);
  }
  return bytes > max_light_bytes || kernel.values.size() > max_light_values ||
         !kernel.scalar_loops.empty() || std::ranges::any_of(kernel.stores, &ir::Store::is_report);
}

/// Its code is the same for any number of items.
Geometry item_by_item(schedule::Schedule schedule) {
  // Small blocks waste few of the registers, of which an item needs many.
  constexpr int item_threads = 128;
  flatten_loops(schedule);
  Geometry geometry = across_rows(std::move(schedule.kernel));
  geometry.threads = item_threads;
  while (geometry.threads * geometry.short_row_bytes > shared_bytes) geometry.threads /= 2;
  geometry.nest = {schedule::nest_loading_late(geometry.schedule.kernel)};
  return geometry;
}

}  // namespace

int access_width(const ir::AccessGroup& group, std::size_t start) {
  Integer common = gcd(access_bytes / size_of(group.type),
                       group.first.address.constant() + group.members[start].offset);
  for (const auto& term : group.first.address.terms()) {
    common = gcd(common, term.coefficient);
  }
  std::int64_t alignment = common;
  while (alignment > 1 && !group.is_dense(start, alignment)) alignment /= 2;
  return static_cast<int>(alignment);
}

std::int64_t access_count(const ir::AccessGroup& group) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < group.members.size(); i += access_width(group, i)) ++count;
  return count;
}

std::vector<Geometry> choose_geometry(const schedule::Schedule& schedule) {
  if (takes_an_item_each(schedule.kernel)) return {item_by_item(schedule)};
  if (auto geometry = transposed(schedule.kernel)) {
    geometry->nest = {ir::nest(geometry->schedule.kernel)};
    return {std::move(*geometry)};
  }
  auto parts = flat_geometries(schedule);
  const auto is_small = [&](const ir::Block& block) {
    const bool merges_neighbours =
        parts[0].order.neighbours > 1 && has_long_merges(schedule.kernel);
    return suits_batches(block,
                         merges_neighbours ? max_batched_merging_values : max_batched_values);
  };
  const bool in_batches = schedule.order
                              ? schedule.order->in_batches
                              : std::ranges::all_of(ir::nest(parts[0].schedule.kernel), is_small);
  const int swept = schedule.order ? schedule.order->swept_steps : swept_steps(parts[0]);
  for (Geometry& part : parts) {
    part.order.in_batches = in_batches;
    part.order.swept_steps = swept;
    part.nest = schedule::nest_keeping_rows(
        part.schedule, std::min(kept_bytes_per_thread * part.order.lanes, shared_bytes));
  }
  return parts;
}

}  // namespace tilery::cuda
