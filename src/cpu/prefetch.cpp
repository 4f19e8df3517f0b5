#include "cpu/prefetch.h"

#include <algorithm>
#include <set>

#include "tile/layout.h"

namespace tilery::cpu {
namespace {

/// For all operands together. Just under a page: further, plain sums slow down.
constexpr std::int64_t prefetch_bytes = 3584;
constexpr std::int64_t min_prefetch_bytes = 1024;
constexpr std::int64_t strip_prefetch_bytes = 512;
constexpr std::int64_t max_narrow_strip_bytes = 4096;
/// Smaller operands stay in a cache.
constexpr std::int64_t min_prefetched_values = 1 << 16;
constexpr std::int64_t max_cached_distance = 1 << 13;

/// Whether `other` has just read what `own` will, as the rows of a stencil do.
bool follows(const ir::Access& own, const ir::Access& other) {
  const auto distance = other.address.constant() - own.address.constant();
  return other.buffer == own.buffer && distance > 0 && distance <= max_cached_distance &&
         other.address.without_constant() == own.address.without_constant();
}

bool is_stream(const ir::Kernel& kernel, std::span<const ir::AccessGroup> groups,
               const ir::AccessGroup& group) {
  return tiles::footprint(kernel, group.first) >= min_prefetched_values &&
         std::ranges::none_of(groups,
                              [&](const auto& other) { return follows(group.first, other.first); });
}

}  // namespace

std::optional<Ahead> prefetch_distance(const Geometry& geometry,
                                       std::span<const ir::AccessGroup> groups, std::size_t number,
                                       bool has_walked_row) {
  const tiles::Schedule& schedule = geometry.schedule;
  const ir::AccessGroup& group = groups[number];
  if (!geometry.prefetches || !is_stream(schedule.kernel, groups, group)) return std::nullopt;
  if (geometry.in_strips) {
    if (geometry.tiling.tile.back() * size_of(group.type) > max_narrow_strip_bytes) {
      return Ahead{strip_prefetch_bytes};
    }
    const ir::Pass& pass = geometry.nest.blocks.back()[0].passes[0];
    return Ahead{strip_prefetch_bytes, pass.loops.back(), strip_run_steps};
  }
  // The hardware keeps up with a plain reduction, and is only disturbed from further ahead.
  if (schedule.along &&
      std::ranges::count(schedule.kernel.values, ir::Value::Kind::apply, &ir::Value::kind) == 0) {
    return Ahead{min_prefetch_bytes};
  }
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
