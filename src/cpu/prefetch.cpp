#include "cpu/prefetch.h"

#include <algorithm>
#include <set>

#include "cpu/jit.h"
#include "schedule/layout.h"

namespace tilery::cpu {
namespace {

/// For all operands together. Just under a page: further, plain sums slow down.
constexpr std::int64_t prefetch_bytes = 3584;
constexpr std::int64_t min_prefetch_bytes = 1024;
constexpr std::int64_t strip_prefetch_bytes = 512;
constexpr std::int64_t max_narrow_strip_bytes = 4096;
constexpr std::int64_t panel_prefetch_rows = 3;
/// Smaller operands stay in a cache.
constexpr std::int64_t min_prefetched_values = 1 << 16;
constexpr std::int64_t max_cached_distance = 1 << 13;
/// Sections times the operands that are read, or those that are written.
constexpr std::int64_t max_streams = 8;
/// About a page, since a prefetcher follows one stream in each.
constexpr std::int64_t min_section_bytes = 4000;

/// Whether `other` has just read what `own` will, as the rows of a stencil do.
bool follows(const ir::Access& own, const ir::Access& other) {
  const auto distance = other.address.constant() - own.address.constant();
  return other.buffer == own.buffer && distance > 0 && distance <= max_cached_distance &&
         other.address.without_constant() == own.address.without_constant();
}

bool is_stream(const ir::Kernel& kernel, std::span<const ir::AccessGroup> groups,
               const ir::AccessGroup& group) {
  return schedule::footprint(kernel, group.first) >= min_prefetched_values &&
         std::ranges::none_of(groups,
                              [&](const auto& other) { return follows(group.first, other.first); });
}

}  // namespace

int section_count(const Geometry& geometry) {
  const schedule::Schedule& schedule = geometry.schedule;
  const ir::Kernel& kernel = schedule.kernel;
  if (!geometry.prefetches || (!schedule.along && !kernel.reductions.empty())) return 1;
  const ir::Var lane = schedule.along ? *schedule.along : kernel.loops.back();
  const auto turn_bytes = [&](const ir::AccessGroup& group) {
    return absolute(schedule::stride(kernel, group.first, lane)) * size_of(group.type) *
           geometry.lanes;
  };
  std::int64_t reads = 0;
  Integer widest;
  const auto groups = ir::load_groups(kernel);
  for (const ir::AccessGroup& group : groups) {
    if (turn_bytes(group) == 0 || !is_stream(kernel, groups, group)) continue;
    widest = max(widest, turn_bytes(group));
    ++reads;
  }
  if (widest < line_bytes) return 1;
  std::int64_t writes = 0;
  if (!schedule.along) {
    for (const ir::AccessGroup& group : ir::store_groups(kernel)) {
      // A half-streamed line would go to memory before its section's next turn.
      if (geometry.streams_stores && turn_bytes(group) % line_bytes != 0) return 1;
      ++writes;
    }
  }
  const auto steps = schedule.along ? kernel.extents[lane] : geometry.tile.back();
  const auto pages = saturating_mul(widest, steps / geometry.lanes) / min_section_bytes;
  const auto most = min(max_streams / std::max(reads, writes), pages);
  return static_cast<int>(bit_floor(max(most, 1)));
}

std::optional<Ahead> prefetch_distance(const Geometry& geometry,
                                       std::span<const ir::AccessGroup> groups, std::size_t number,
                                       bool has_walked_row) {
  const schedule::Schedule& schedule = geometry.schedule;
  const ir::AccessGroup& group = groups[number];
  if (!geometry.prefetches || !is_stream(schedule.kernel, groups, group)) return std::nullopt;
  if (geometry.panels) {
    if (geometry.panels->holds(group.first)) return std::nullopt;
    return Ahead{0, schedule.kernel.loops[schedule.row_loops - 2], panel_prefetch_rows};
  }
  if (geometry.in_strips) {
    if (geometry.tile.back() * size_of(group.type) > max_narrow_strip_bytes) {
      return Ahead{strip_prefetch_bytes};
    }
    const ir::Pass& pass = geometry.nest.blocks.back()[0].passes[0];
    return Ahead{strip_prefetch_bytes, pass.loops.back(), geometry.strip_steps};
  }
  if (geometry.sections > 1 && !has_walked_row) return Ahead{min_prefetch_bytes};
  // The hardware keeps up with a plain reduction, and is only disturbed from further ahead.
  const auto computes_along = [&](const ir::Value& value) {
    return value.kind == ir::Value::Kind::apply && value.variables[*schedule.along];
  };
  if (schedule.along && !schedule.has_columns() &&
      std::ranges::none_of(schedule.kernel.values, computes_along))
    return Ahead{min_prefetch_bytes};
  std::set<int> streamed;
  for (const ir::AccessGroup& each : groups) {
    if (is_stream(schedule.kernel, groups, each)) streamed.insert(each.first.buffer);
  }
  const auto bytes = std::max(prefetch_bytes / std::ssize(streamed), min_prefetch_bytes);
  // A later walk over a row finds it in the cache, and so has time to fetch the next.
  if (!has_walked_row || schedule.row_loops == 0) return Ahead{bytes};
  return Ahead{bytes, schedule.kernel.loops[schedule.row_loops - 1]};
}

}  // namespace tilery::cpu
