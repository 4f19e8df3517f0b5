#include "schedule/schedule.h"

#include <algorithm>
#include <bit>
#include <map>

#include "index/range.h"
#include "schedule/layout.h"
#include "schedule/normalize.h"

namespace tilery::schedule {
namespace {

constexpr std::int64_t max_run_reduced_last = 256;
/// In one block of all the columns together. A stream that holds so much reads its file in order.
constexpr std::int64_t max_band_elements = 1 << 24;
/// Bands grow past that before their states are more than this.
constexpr std::int64_t max_band_states = 1 << 22;

/// A reduction that stands outside all others.
struct Outermost {
  int number;
  const ir::Reduction* reduction;
  Var lane;
  bool follows_another;

  bool is_along() const { return !reduction->variables[lane]; }
};

std::vector<Outermost> outermost_reductions(const Kernel& kernel) {
  const ir::VarSet loops = index::set_of(kernel.loops);
  std::vector<Outermost> found;
  for (int number = 0; number < std::ssize(kernel.reductions); ++number) {
    const ir::Reduction& reduction = kernel.reductions[number];
    if (!index::is_subset(reduction.variables, loops)) continue;
    const auto needed = kernel.needed_for(reduction.state);
    bool follows_another = false;
    for (std::size_t id = 0; id < needed.size(); ++id) {
      const ir::Value& value = kernel.values[id];
      follows_another |= needed[id] && value.kind == ir::Value::Kind::reduced &&
                         index::is_subset(value.variables, loops);
    }
    found.push_back({number, &reduction, best_lane_variable(kernel, reduction), follows_another});
  }
  return found;
}

/// A block cannot be cut again without changing its bits, so it reads few enough elements of any
/// operand to be streamed in a small memory.
Integer max_block_size(const Kernel& kernel, const ir::Reduction& reduction) {
  constexpr std::int64_t max_elements = 1 << 20;
  const auto needed = kernel.needed_for(reduction.state);
  Integer elements = 1;
  // An item, or a row that is spelled out, has a load for each of its elements.
  std::map<int, Integer> by_buffer;
  for (std::size_t id = 0; id < needed.size(); ++id) {
    if (!needed[id] || kernel.values[id].kind != ir::Value::Kind::load) continue;
    const ir::Expr& address = kernel.values[id].access.address;
    const auto [low, high] = index::range(address, kernel.extents);
    const auto steps = kernel.points(members(address.variables() & index::set_of(reduction.loops)));
    const Integer own = min(steps, high - low + 1);
    Integer& of_buffer = by_buffer[kernel.values[id].access.buffer];
    of_buffer = saturating_add(of_buffer, own);
    elements = max(elements, of_buffer);
  }
  const auto reduced = kernel.points(reduction.loops);
  const auto blocks = elements / max_elements;
  return blocks < 2 ? reduced : bit_floor(max(reduced / blocks, 1));
}

std::int64_t state_bytes_of(const Kernel& kernel, std::span<const Outermost> reductions) {
  std::int64_t bytes = 0;
  for (const Outermost& outer : reductions) {
    for (const ir::ValueId part : outer.reduction->state)
      bytes += size_of(kernel.values[part].type);
  }
  return bytes;
}

/// The points to reduce in one block; all of them if blocks would not help.
Integer block_size(const Kernel& kernel, std::span<const Outermost> outermost,
                   const Tuning& tuning) {
  const Outermost& first = outermost[0];
  const BlockRule& rule = first.is_along() ? tuning.along : tuning.across;
  const auto rows = kernel.points(members(first.reduction->variables));
  const auto reduced = kernel.points(first.reduction->loops);
  const std::int64_t weight = step_weight(kernel);
  if (rows >= rule.enough_rows || work(kernel) < rule.min_work / weight) return reduced;
  // Each step of an outer reduction does a whole inner one.
  const auto inner = max(work(kernel) / saturating_mul(rows, reduced), 1);
  const bool is_nested = first.is_along() && first.lane != first.reduction->loops.back();
  const auto& state = first.reduction->state;
  const bool is_word = state.size() == 1 && size_of(kernel.values[state[0]].type) <= 4;
  const auto blocks = rule.wanted_states / (is_word ? 1 : 2) / rows;
  auto even_share = bit_ceil(reduced / blocks);
  if (!first.is_along()) {
    const auto band = max(max_band_elements / rows, reduced / max(max_band_states / rows, 1));
    even_share = min(even_share, bit_floor(max(band, 1)));
  }
  // The states must stay small beside the elements that they stand for.
  const auto least = std::max<std::int64_t>(
      rule.min_block / weight, std::bit_ceil<std::uint64_t>(4 * state_bytes_of(kernel, outermost)));
  const auto block = max(is_nested ? ceil_div(least, inner) : Integer(least), even_share);
  return block > 1 && reduced / 2 >= block ? block : reduced;
}

/// Whether the reduced elements lie in many short runs, with those of other results between them.
bool has_short_runs(const Kernel& kernel, const Outermost& first, std::int64_t max_run) {
  constexpr std::int64_t min_runs = 32;
  const auto& loops = first.reduction->loops;
  const auto run = kernel.extents[first.lane];
  if (first.lane != loops.back() || run > max_run || kernel.points(loops) / run < min_runs)
    return false;
  return std::ranges::any_of(kernel.values, [&](const ir::Value& value) {
    return value.kind == ir::Value::Kind::load && stride(kernel, value.access, first.lane) == 1 &&
           index::is_subset(index::set_of(loops), value.variables) &&
           std::ranges::any_of(members(first.reduction->variables),
                               [&](Var row) { return stride(kernel, value.access, row) == run; });
  });
}

/// Makes each place in a run a block, so that memory is first read in long rows, across results.
void reduce_runs_last(Kernel& kernel, Extraction& extraction) {
  for (const int number : extraction.reductions) {
    auto& loops = kernel.reductions[number].loops;
    std::ranges::rotate(loops, loops.end() - 1);
    extraction.block = min(extraction.block, kernel.points(std::span(loops).subspan(1)));
  }
}

}  // namespace

Schedule schedule_across(Kernel kernel) {
  const auto row_loops = kernel.loops.size();
  return {std::move(kernel), {}, row_loops};
}

std::vector<Schedule> make_schedules(Kernel kernel, const Tuning& tuning, const Reserve& reserve) {
  kernel = normalize(std::move(kernel));
  if (!kernel.has_items) kernel = unroll_tiny_loops(std::move(kernel), tuning.min_inner_bytes);
  const auto outermost = outermost_reductions(kernel);
  if (outermost.empty()) return {schedule_across(std::move(kernel))};

  const Outermost& first = outermost[0];
  const ir::VarSet rows = first.reduction->variables;
  const auto columns = std::ranges::stable_partition(kernel.loops, [&](Var v) { return rows[v]; });
  Extraction extraction{
      .rows = {kernel.loops.begin(), columns.begin()},
      .block = min(block_size(kernel, outermost, tuning), max_block_size(kernel, *first.reduction)),
      .blocks_are_adjacent = first.is_along()};
  if (!first.is_along()) {
    std::ranges::stable_partition(extraction.rows, [&](Var var) { return var != first.lane; });
  }
  bool all_alike = true;
  for (const Outermost& other : outermost) {
    const bool alike = other.reduction->variables == rows && other.lane == first.lane &&
                       other.reduction->loops == first.reduction->loops;
    all_alike &= alike;
    if (alike && !other.follows_another) extraction.reductions.push_back(other.number);
  }

  const bool is_one_pass = extraction.reductions.size() == outermost.size() && columns.empty();
  const auto row_count = kernel.points(extraction.rows);
  const bool columns_need_workers =
      row_count < tuning.along.enough_rows &&
      kernel.points(kernel.loops) / row_count >= 2 * tuning.along.min_block;
  const bool has_stages = all_alike && first.is_along() && !columns_need_workers;
  if (is_one_pass && work(kernel) >= tuning.along.min_work) {
    if (has_short_runs(kernel, first, max_run_reduced_last)) {
      reduce_runs_last(kernel, extraction);
    } else if (has_short_runs(kernel, first, tuning.max_run_as_block)) {
      extraction.block = min(extraction.block, kernel.extents[first.lane]);
      extraction.blocks_are_adjacent = false;
    }
  }
  if (extraction.block >= kernel.points(first.reduction->loops) && (is_one_pass || has_stages)) {
    std::ranges::copy(extraction.rows, kernel.loops.begin());
    const auto along = first.is_along() ? std::optional(first.lane) : std::nullopt;
    return {{std::move(kernel), along, extraction.rows.size()}};
  }

  std::vector<Schedule> schedules;
  for (Kernel& part : extract(kernel, extraction, reserve)) {
    std::ranges::move(make_schedules(std::move(part), tuning, reserve),
                      std::back_inserter(schedules));
  }
  return schedules;
}

}  // namespace tilery::schedule
