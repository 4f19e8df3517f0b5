#include "cpu/geometry.h"

#include <algorithm>

#include "core/checked.h"
#include "cpu/jit.h"
#include "cpu/prefetch.h"
#include "cpu/strided.h"
#include "ir/rewrite.h"
#include "schedule/late_loads.h"
#include "schedule/layout.h"
#include "schedule/normalize.h"
#include "tilery/evaluation.h"

namespace tilery::cpu {
namespace {

using ir::Kernel;
using ir::Var;

/// Lanes of a reduction do not follow the host: they shape the merge tree. These two bounds give
/// enough independent chains to hide latency, and states that fit the registers.
constexpr int min_lane_bytes = 32;
constexpr int max_lane_bytes = 128;
constexpr int state_register_bytes = 256;
/// A chain this long waits on its own latency: the loop's next step is too far ahead to overlap it.
constexpr std::int64_t min_chain_per_access = 12;
constexpr int chains_in_flight = 4;
/// Longer code has enough chains of its own, and would compile slowly.
constexpr std::size_t max_chained_values = 400;
/// Rows are read out of order within one step. A prefetcher follows that over only so many bytes.
constexpr std::int64_t max_shuffled_bytes = 512;
/// Gathering gains nothing from many lanes, and LLVM takes seconds over hundreds of single bytes.
constexpr std::int64_t max_gathered = 64;
constexpr std::int64_t min_gathered_lanes = 16;
/// In values computed. A task of this size dwarfs the cost of handing it to a thread.
constexpr std::int64_t min_task_cost = 1 << 17;
/// Larger ones wait less often for their streamed stores. They are taken while there are plenty.
constexpr std::int64_t max_task_cost = 1 << 20;
constexpr std::int64_t plenty_of_tasks = 1 << 9;
/// Some milliseconds.
constexpr std::int64_t long_task_cost = 1 << 24;
constexpr std::int64_t strip_state_bytes = 32 << 10;
/// Each step of a strip is a stream for the hardware's prefetcher, which follows only so many.
constexpr std::int64_t plain_strip_steps = 8;
/// A run with sweeps ends in more work.
constexpr std::int64_t swept_strip_steps = 12;
constexpr std::int64_t min_strip_width = 32;
constexpr std::int64_t min_streamed_bytes = 16 << 20;
constexpr std::int64_t min_prefetched_bytes = 4 << 20;
/// Within the second cache, beside the row itself.
constexpr std::int64_t max_kept_row_bytes = 256 << 10;
constexpr std::int64_t min_streamed_row_bytes = 4096;
/// Wide tiles read memory faster, but not by enough to leave threads idle for.
constexpr std::int64_t enough_tasks = 32;
constexpr std::int64_t min_split_strip_width = 512;

/// A transposition's tile: so many elements wide and at least so many squares high.
struct Squares {
  std::int64_t width;
  std::int64_t count;
};
constexpr Squares small_squares{256, 8};
constexpr Squares large_squares{1024, 16};

/// What lanes along a reduction leave to one lane, such as argmax's int64, does not count.
int widest_value(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  const ir::VarSet rows = index::set_of(schedule.rows());
  int widest = 1;
  for (const ir::Value& value : kernel.values) {
    if (schedule.along && index::is_subset(value.variables, rows)) continue;
    widest = std::max(widest, size_of(value.type));
  }
  return widest;
}

/// The loads that each lane does for itself, because its neighbours' elements lie far away.
std::int64_t gathered_loads(const Kernel& kernel, Var lane) {
  std::int64_t count = 0;
  for (const ir::AccessGroup& group : ir::load_groups(kernel)) {
    if (is_gathered(group, schedule::stride(kernel, group.first, lane))) {
      count += std::ssize(group.members);
    }
  }
  return count;
}

/// Whether the kernel's arithmetic takes longer than its stores and `loads` loads.
bool outweighs(const Kernel& kernel, std::int64_t loads) {
  std::int64_t cost = 0;
  for (const ir::Value& value : kernel.values) cost += kernel.cost(value);
  return cost >= min_chain_per_access * (loads + std::ssize(kernel.stores));
}

bool computes_much(const Kernel& kernel) {
  return outweighs(kernel, std::ranges::count_if(kernel.values, &ir::Value::reads_memory));
}

/// The most values that lie between their first use and their last, and so need a register in any
/// order of the code.
std::int64_t held_values(const Kernel& kernel) {
  std::vector<int> uses(kernel.values.size());
  for (const ir::Value& value : kernel.values) {
    for (const ir::ValueId id : kernel.operands(value)) ++uses[id];
  }
  std::vector<int> seen(uses.size());
  std::int64_t held = 0;
  std::int64_t most = 0;
  for (const ir::Value& value : kernel.values) {
    for (const ir::ValueId id : kernel.operands(value)) {
      if (!kernel.values[id].variables[kernel.loops.back()]) continue;
      if (++seen[id] == 1) ++held;
      if (seen[id] == uses[id]) --held;
    }
    most = std::max(most, held);
  }
  return most;
}

bool is_long_chain(const Kernel& kernel) {
  return computes_much(kernel) && kernel.stores.size() < chains_in_flight &&
         schedule::is_worth_tuning(kernel);
}

bool has_large_output(const Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const ir::Store& store : kernel.stores) {
    if (!store.is_report) bytes += size_of(kernel.values[store.value].type);
  }
  return saturating_mul(bytes, kernel.points(kernel.loops)) >= min_streamed_bytes;
}

/// Several vectors hide a chain's latency, until more of their values are spilled than are not.
std::int64_t chained_bytes(const Kernel& kernel) {
  const std::int64_t vector = host().vector_bytes;
  const int registers = vector == line_bytes ? 32 : 16;
  const auto wanted =
      kernel.values.size() <= max_chained_values ? chains_in_flight * vector : line_bytes;
  const auto fitting = 2 * registers / std::max<std::int64_t>(held_values(kernel), 1) * vector;
  // Stores bypass the caches in whole lines.
  return std::max(std::min(wanted, fitting), has_large_output(kernel) ? line_bytes : vector);
}

/// The bytes of the longest row that each lane reads whole, right after its neighbour's.
std::int64_t lane_row_bytes(const Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const ir::AccessGroup& group : ir::load_groups(kernel)) {
    const auto step = absolute(schedule::stride(kernel, group.first, kernel.loops.back()));
    if (step == std::ssize(group.members)) bytes = max(bytes, step * size_of(group.type));
  }
  return bytes;
}

std::int64_t swept_count(const Kernel& kernel) {
  return std::ranges::count_if(kernel.reductions,
                               [&](const auto& each) { return kernel.is_swept(each); });
}

int choose_lanes(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  if (!schedule.along && kernel.loops.empty()) return 1;
  const int widest = widest_value(schedule);
  Integer lanes = line_bytes / widest;
  if (kernel.has_sweeps()) {
    // A sweep has several totals for each lane, in place of a state.
    lanes /= swept_count(kernel);
  } else if (!kernel.reductions.empty()) {
    lanes = std::min(max_lane_bytes / widest, state_register_bytes / schedule::state_bytes(kernel));
  } else if (is_long_chain(kernel)) {
    lanes = chained_bytes(kernel) / widest;
  } else if (!computes_much(kernel) && lanes * lane_row_bytes(kernel) > max_shuffled_bytes) {
    lanes /= 2;
  }
  if (schedule::is_worth_tuning(kernel)) {
    // Merging lanes at the end of a short row costs more than fewer lanes lose.
    const int min_steps = kernel.has_sweeps() ? 4 : 2;
    const auto useful = schedule.along ? kernel.extents[*schedule.along] / min_steps
                                       : kernel.extents[kernel.loops.back()];
    lanes = min(lanes, useful);
  }
  lanes = max(lanes, min_lane_bytes / widest);
  const auto gathered =
      gathered_loads(kernel, schedule.along ? *schedule.along : kernel.loops.back());
  if (gathered > 0) lanes = min(lanes, std::max(max_gathered / gathered, min_gathered_lanes));
  return static_cast<int>(bit_floor(lanes));
}

bool reads_long_rows(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  if (schedule.along || kernel.reductions.empty()) return false;
  const Var lane = kernel.loops.back();
  const Var reduced = kernel.reductions.back().loops.back();
  return kernel.extents[lane] > min_strip_width && schedule::is_worth_tuning(kernel) &&
         std::ranges::any_of(kernel.values, [&](const ir::Value& value) {
           return value.kind == ir::Value::Kind::load && value.variables[lane] &&
                  value.variables[reduced];
         });
}

std::int64_t large_loads(const Kernel& kernel) {
  return std::ranges::count_if(kernel.values, [&](const ir::Value& value) {
    return value.kind == ir::Value::Kind::load &&
           schedule::footprint(kernel, value.access) >= min_prefetched_bytes / size_of(value.type);
  });
}

/// A cache line that is partly streamed and partly stored goes to memory several times over. That
/// happens at the ends of each row, unless rows are whole lines.
bool rows_suit_streaming(const Kernel& kernel) {
  const Var last = kernel.loops.back();
  return std::ranges::all_of(kernel.stores, [&](const ir::Store& store) {
    const auto bytes = absolute(schedule::stride(kernel, store.access, last)) *
                       kernel.extents[last] * size_of(kernel.values[store.value].type);
    return bytes >= min_streamed_row_bytes || bytes % line_bytes == 0;
  });
}

Integer row_cost(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  std::int64_t values = std::ssize(kernel.values);
  for (const scalar::Loop& loop : kernel.scalar_loops) values += cost(loop);
  return saturating_mul(schedule::work(kernel) / schedule.row_count(), values);
}

Integer strip_width(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  const auto columns = kernel.extents[kernel.loops.back()];
  const auto least = max(min_task_cost / row_cost(schedule), min_split_strip_width);
  const auto widest = ceil_div(strip_state_bytes, schedule::state_bytes(kernel));
  auto share = schedule.row_count() / enough_tasks;
  if (schedule.order) {
    // A part is soon over, so all threads get equally many strips, which are as wide as can be.
    const std::int64_t threads = thread_count();
    const auto bands = schedule.row_count() / columns;
    share = ceil_div(schedule.row_count(),
                     ceil_div(bands * ceil_div(columns, widest), threads) * threads);
  }
  const auto most = min(max(share, least), widest);
  return ceil_div(columns, ceil_div(columns, most));
}

/// Fills a task from the innermost loop outwards.
index::Extents choose_tile(const Geometry& geometry, const std::optional<Squares>& squares) {
  const Kernel& kernel = geometry.schedule.kernel;
  const auto rows = geometry.schedule.rows();
  const auto cost = row_cost(geometry.schedule);
  const auto share = saturating_mul(cost, geometry.schedule.row_count()) / plenty_of_tasks;
  auto room = ceil_div(min(max(share, min_task_cost), max_task_cost), cost);
  index::Extents tile(rows.size());
  for (auto i = rows.size(); i-- > 0;) {
    auto size = room;
    if (i + 1 == rows.size() && !geometry.schedule.along) {
      if (geometry.in_strips) size = strip_width(geometry.schedule);
      if (squares) size = min(size, squares->width);
      // Whole vectors, and whole cache lines for each thread.
      const std::int64_t unit = std::max(line_bytes, geometry.lanes);
      size = ceil_div(size, unit) * unit;
    }
    tile[i] = min(size, kernel.extents[rows[i]]);
    room = ceil_div(room, tile[i]);
    if (i + 1 == rows.size() && squares && squares->width < kernel.extents[rows[i]]) {
      room = max(room, squares->count);
    }
  }
  return tile;
}

bool has_long_tasks(const Geometry& geometry) {
  auto task_cost = row_cost(geometry.schedule);
  for (const Integer size : geometry.tile) task_cost = saturating_mul(task_cost, size);
  return task_cost > long_task_cost;
}

Geometry geometry_of(schedule::Schedule schedule, const std::optional<Squares>& squares = {}) {
  Geometry geometry{std::move(schedule)};
  const Kernel& kernel = geometry.schedule.kernel;
  const auto& order = geometry.schedule.order;
  geometry.lanes = order ? order->lanes : choose_lanes(geometry.schedule);
  geometry.in_strips = order ? order->in_batches : reads_long_rows(geometry.schedule);
  geometry.strip_steps = kernel.has_sweeps() ? swept_strip_steps : plain_strip_steps;
  geometry.streams_stores = has_large_output(kernel) && rows_suit_streaming(kernel);
  const auto loads_from_memory = large_loads(kernel);
  geometry.prefetches = loads_from_memory > 0 && !squares;
  geometry.tile = choose_tile(geometry, squares);
  if (order && geometry.schedule.along) {
    geometry.sections = order->sections;
  } else if (!outweighs(kernel, loads_from_memory)) {
    geometry.sections = section_count(geometry);
  }
  geometry.is_long = has_long_tasks(geometry);
  geometry.nest = schedule::nest_keeping_rows(geometry.schedule, max_kept_row_bytes);
  return geometry;
}

/// Reductions over light items are as fast in the usual way, and those of a transposition faster.
bool should_stage_items(const Kernel& kernel) {
  constexpr std::size_t max_light_values = 128;
  if (!kernel.has_items) return false;
  if (kernel.values.size() > max_light_values || !kernel.scalar_loops.empty() ||
      std::ranges::any_of(kernel.stores, &ir::Store::is_report)) {
    return true;
  }
  return kernel.reductions.empty() && schedule::find_transposition(kernel).loads.empty();
}

/// A solver's sweep waits on its own roots, which a second vector hides. That doubles the time to
/// compile, and longer code gains nothing by it.
bool suits_two_vectors(const Kernel& kernel) {
  constexpr std::int64_t max_code = 1300;
  std::int64_t code = 0;
  std::int64_t cost = 0;
  std::int64_t in_loops = 0;
  for (const ir::Value& value : kernel.values) {
    code += kernel.code_size(value);
    cost += kernel.cost(value);
    if (value.kind == ir::Value::Kind::loop) in_loops += kernel.cost(value);
  }
  return 2 * in_loops > cost && code <= max_code;
}

/// Each step of a long loop waits for the one before, so it takes as many vectors as the registers
/// hold of its state.
int vectors_in_flight(const Kernel& kernel) {
  constexpr int most = 8;
  constexpr int max_operations = 640;
  const int registers = host().vector_bytes == line_bytes ? 32 : 16;
  std::optional<int> vectors;
  for (const scalar::Loop& loop : kernel.scalar_loops) {
    if (!loop.length.may_be_long) continue;
    const auto held = static_cast<int>(std::ranges::count(loop.is_result, true)) + 1;
    const int parts = std::max(held, static_cast<int>(loop.is_result.size()) - 2);
    vectors = std::min({vectors.value_or(most), registers / parts,
                        max_operations / std::max(operation_count(*loop.step), 1)});
  }
  if (!vectors) return suits_two_vectors(kernel) ? 2 : 1;
  return static_cast<int>(std::bit_floor<unsigned>(std::max(*vectors, 1)));
}

/// The few of a determinant, or a float argument, should not halve the lanes of all the rest.
bool works_on_doubles(const Kernel& kernel) {
  const auto count = [&](ir::Type type) {
    return std::ranges::count_if(kernel.values, [&](const ir::Value& value) {
      return value.type == type && value.variables.any();
    });
  };
  return 4 * count(ir::Type::f64) > count(ir::Type::f32);
}

/// An item has enough independent work for one vector of its floats.
int item_lanes(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  if (!schedule.along && kernel.loops.empty()) return 1;
  return (schedule.along ? line_bytes : host().vector_bytes * vectors_in_flight(kernel)) /
         (works_on_doubles(kernel) ? 8 : 4);
}

Geometry staging_items(const schedule::Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  Geometry geometry{.schedule = schedule,
                    .lanes = schedule.order ? schedule.order->lanes : item_lanes(schedule),
                    .streams_stores = !kernel.loops.empty() && has_large_output(kernel) &&
                                      rows_suit_streaming(kernel),
                    .stages_items = true};
  geometry.tile = choose_tile(geometry, {});
  geometry.is_long = has_long_tasks(geometry);
  geometry.nest = {kernel.reductions.empty() ? schedule::nest_loading_late(kernel)
                                             : ir::nest(kernel)};
  return geometry;
}

/// A square has a cache line of `load` each way, so that no line is fetched twice.
std::int64_t square_side(const Kernel& kernel, const ir::Value& load, Var along) {
  const auto bytes = absolute(schedule::stride(kernel, load.access, along)) * size_of(load.type);
  std::int64_t side = bit_floor(min(ceil_div(line_bytes, bytes), kernel.extents[along]));
  while (side > 1 && !schedule::can_unroll(kernel, along, side)) side /= 2;
  return side;
}

Geometry in_squares(Kernel kernel) {
  const bool is_large =
      kernel.points(kernel.loops) / enough_tasks >= large_squares.width * large_squares.count;
  return geometry_of(schedule::schedule_across(std::move(kernel)),
                     is_large ? large_squares : small_squares);
}

Geometry through_panels(Kernel rest, Kernel squares, const Panels& panels) {
  Geometry fill = in_squares(std::move(squares));
  fill.streams_stores = false;
  Geometry geometry = geometry_of(schedule::schedule_across(std::move(rest)));
  geometry.tile = panels.tile(geometry.schedule.kernel);
  geometry.sections = 1;
  geometry.panels = panels;
  geometry.fill = std::make_shared<const Geometry>(std::move(fill));
  return geometry;
}

std::vector<Geometry> transposed(Kernel kernel, const schedule::Transposition& transposition) {
  const Var along = transposition.along;
  schedule::move_beside_innermost(kernel, along);
  const auto panels = Panels::choose(kernel, transposition);
  const Kernel squared = panels ? panels->fill(kernel) : kernel;
  const auto side = square_side(squared, kernel.values[transposition.loads[0]], along);
  const auto extent = kernel.extents[along];
  const auto covered = extent - extent % side;
  const auto covered_part = [&](const Kernel& whole) {
    return ir::restrict_to(whole, along, 0, covered);
  };
  Kernel squares = ir::unroll(covered_part(squared), along, side);
  std::vector<Geometry> parts;
  parts.push_back(
      panels ? through_panels(covered_part(panels->rest(kernel)), std::move(squares), *panels)
             : in_squares(std::move(squares)));
  if (covered < extent) {
    parts.push_back(in_squares(ir::restrict_to(kernel, along, covered, extent - covered)));
  }
  return parts;
}

}  // namespace

std::vector<Geometry> choose_geometry(const schedule::Schedule& schedule) {
  if (should_stage_items(schedule.kernel)) return {staging_items(schedule)};
  const auto transposition = schedule::find_transposition(schedule.kernel);
  if (transposition.loads.empty() || !schedule::is_worth_tuning(schedule.kernel)) {
    return {geometry_of(schedule)};
  }
  return transposed(schedule.kernel, transposition);
}

}  // namespace tilery::cpu
