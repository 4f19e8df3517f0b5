#include "exec/streaming/sweep.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checked.h"
#include "exec/streaming/team.h"
#include "exec/streaming/transfer.h"
#include "runtime/host_memory.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using tiles::Region;
using tiles::Tile;

/// Enough that a rank with one tile more than the others keeps them waiting only briefly.
constexpr std::int64_t tiles_per_rank = 4;
/// A shorter run would map much more of its file than itself.
constexpr std::int64_t min_direct_bytes = 4 << 20;

void check_fits(const Scope& scope, const Sweep& sweep, const Tile& tile) {
  const tiles::TileLimits limits = scope.tile_limits(sweep.working_bytes);
  if (limits.bytes_of(tile) <= limits.max_bytes) return;
  const auto needed = scope.limit_for(limits.bytes_of(tile));
  constexpr std::int64_t mebibyte = 1 << 20;
  fail<MemoryError>(
      "streaming: {} cannot be cut further, and needs a memory limit of {} bytes ({}M), not {}",
      sweep.operation, needed, ceil_div(needed, mebibyte),
      scope.options().memory_limit.value_or(0));
}

/// Takes tiles through the stages in turn, so that a GPU works while the host copies.
class Conveyor {
 public:
  Conveyor(Scope& scope, const Sweep& sweep, std::span<const Home> homes)
      : scope_(scope), sweep_(sweep), homes_(homes), underway_(scope.stage_count()) {}

  void add(Tile tile) {
    complete(next_);
    const bool is_direct = reads_in_place(tile);
    // What is read in place takes the room of its part of the stage.
    const auto skipped = is_direct ? tile.loaded_bytes : 0;
    const tiles::TileLimits limits = scope_.tile_limits(sweep_.working_bytes);
    const auto bytes = tile.bytes - skipped;
    runtime::Stage& stage =
        scope_.stage(next_, bytes, bytes + (limits.max_bytes - limits.bytes_of(tile)));
    std::vector<std::byte*> pointers;
    for (const Home& home : homes_)
      pointers.push_back(home.buffer ? home.buffer->data + home.origin : nullptr);
    for (Region& region : tile.regions) {
      const Home& home = homes_[region.buffer];
      if (is_direct && !region.is_store) {
        map_pages(*home.buffer, offset_of(home, region), region.bytes());
        pointers.push_back(home.buffer->data + offset_of(home, region));
        continue;
      }
      region.staged_at -= skipped;
      pointers.push_back(stage.device() + region.staged_at);
      if (!region.is_store) gather(home, region, stage.host() + region.staged_at);
    }
    for (const auto& [buffer, value_bytes, first] : tile.anchors)
      pointers.push_back(pointers[buffer] + first * value_bytes);
    stage.send(tile.loaded_bytes);
    sweep_.launch(tile, pointers);
    stage.fetch(tile.loaded_bytes, tile.bytes - tile.loaded_bytes);
    for (const Region& region : tile.regions) {
      const Home& home = homes_[region.buffer];
      if (is_direct && !region.is_store)
        release_pages(*home.buffer, offset_of(home, region), region.bytes());
    }
    underway_[next_] = {std::move(tile), &stage};
    next_ = (next_ + 1) % scope_.stage_count();
  }

  void finish() {
    for (int i = 0; i < scope_.stage_count(); ++i) complete((next_ + i) % scope_.stage_count());
  }

 private:
  struct Underway {
    Tile tile{};
    runtime::Stage* stage = nullptr;
  };

  /// The CPU can read long runs in their mappings.
  bool reads_in_place(const Tile& tile) const {
    const auto loads = std::ranges::count(tile.regions, false, &Region::is_store);
    const auto is_one_run = [](const Region& region) {
      return region.is_store || (!region.listing && region.run_length() == region.volume());
    };
    return sweep_.may_read_in_place && scope_.backend().has_host_memory() &&
           std::ranges::all_of(tile.regions, is_one_run) &&
           tile.loaded_bytes >= loads * min_direct_bytes;
  }

  void complete(int number) {
    const auto [tile, stage] = std::exchange(underway_[number], {});
    if (stage == nullptr) return;
    stage->wait();
    for (const Region& region : tile.regions) {
      if (!region.is_store) continue;
      scatter(homes_[region.buffer], region, stage->host() + region.staged_at,
              scope_.team() == nullptr);
    }
  }

  Scope& scope_;
  const Sweep& sweep_;
  std::span<const Home> homes_;
  std::vector<Underway> underway_;
  int next_ = 0;
};

/// Does every `ranks`th tile, from number `rank` on.
void run_share(Scope& scope, const Sweep& sweep, std::span<const Home> homes, Progress progress,
               int rank, int ranks) {
  const auto points = index::point_count(sweep.footprint.loops, sweep.footprint.extents);
  tiles::TileLimits limits = scope.tile_limits(sweep.working_bytes);
  if (ranks > 1) limits.max_points = ceil_div(points, ranks * tiles_per_rank);
  tiles::Cutter cutter(sweep.footprint, limits);
  Conveyor conveyor(scope, sweep, homes);
  std::vector<const runtime::Buffer*> buffers;
  for (const Home& home : homes) {
    if (home.buffer) buffers.push_back(home.buffer.get());
  }
  std::int64_t points_done = 0;
  for (std::int64_t number = 0; auto tile = cutter.next(); ++number) {
    runtime::allow_interruption();
    check_fits(scope, sweep, *tile);
    const auto done = std::exchange(points_done, points_done + tiles::point_count(tile->box));
    if (number % ranks != rank) continue;
    progress.report(scope, done, points);
    runtime::read_unchanged(buffers, [&] { conveyor.add(*tile); });
  }
  conveyor.finish();
  progress.report(scope, 1, 1);
}

}  // namespace

Progress Progress::part(std::int64_t number, std::int64_t count) const {
  const auto at = [&](std::int64_t parts) {
    return std::lerp(before, after, static_cast<double>(parts) / static_cast<double>(count));
  };
  return {at(number), at(number + 1)};
}

void Progress::report(const Scope& scope, std::int64_t done, std::int64_t total) const {
  runtime::allow_interruption();
  if (!scope.options().progress) return;
  const runtime::OutsideWork users_code;
  scope.options().progress(part(std::min(done, total), total).before);
}

void check_fits(const Scope& scope, const Sweep& sweep) {
  check_fits(scope, sweep,
             *tiles::Cutter(sweep.footprint, scope.tile_limits(sweep.working_bytes)).next());
}

void run(Scope& scope, Sweep sweep, std::span<const Home> homes, Progress progress) {
  const std::vector<bool> must_stage = scope.must_stage(homes);
  for (std::size_t i = 0; i < homes.size(); ++i) {
    if (must_stage[i]) sweep.footprint.is_staged[i] = true;
  }
  std::set<const Home*> written;
  for (const tiles::Touch& touch : sweep.footprint.touches) {
    if (touch.is_store) written.insert(&homes[touch.buffer]);
  }
  fill_together(scope, written, [&](int rank, int ranks) {
    run_share(scope, sweep, homes, progress, rank, ranks);
  });
}

void fill_together(Scope& scope, const std::set<const Home*>& written,
                   const std::function<void(int rank, int ranks)>& share) {
  const Scope::Pause inside_tiles(scope);
  // Memory that a rank had before cannot be combined, so each rank fills all of its own.
  const bool is_shared_out = std::ranges::all_of(
      written, [](const Home* home) { return home->is_combined || home->buffer->file; });
  Team* const team = scope.team();
  together(team, [&] {
    // Freed blocks that are kept for reuse would count against the limit.
    if (scope.options().memory_limit) runtime::release_cached_host_memory();
    try {
      share(is_shared_out ? rank_in(team) : 0, is_shared_out ? size_of(team) : 1);
    } catch (...) {
      scope.drop_stages();
      throw;
    }
    for (const Home* home : written) {
      if (team != nullptr && home->buffer->file) home->buffer->file->flush();
    }
  });
  for (const Home* home : written) {
    if (home->is_combined)
      team->combine({home->buffer->data, static_cast<std::size_t>(home->buffer->bytes)});
  }
}

}  // namespace tilery::exec
