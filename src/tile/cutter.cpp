#include "tile/cutter.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/checked.h"
#include "index/range.h"
#include "tile/bisect.h"

namespace tilery::tiles {
namespace {

/// Starting a run takes as long as moving so many bytes. Reads are spread over the threads, while
/// writes to a file take turns, and short ones get small pages.
constexpr double load_run_cost = 1024;
constexpr double store_run_cost = 32768;
/// Cutting a map that wraps more often than this gains nothing.
constexpr std::int64_t max_wraps = 2;
constexpr double max_needless_growth = 1.5;
/// A short run has so many bytes of its file mapped round it, at this cost for each.
constexpr double mapped_run_bytes = 64 << 10;
constexpr double mapped_byte_cost = 0.5;
constexpr double read_call_cost = 4096;
/// For maps that are not affine, whose tiles differ.
constexpr int sampled_tiles = 8;

double cost_of(const Tile& tile) {
  double cost = 0;
  for (const Region& region : tile.regions) {
    // The CPU can read a single run where it lies, but must first copy several.
    const int passes = !region.is_store && region.run_count() > 1 ? 2 : 1;
    cost += passes * static_cast<double>(region.bytes()) +
            static_cast<double>(region.run_count()) *
                (region.is_store ? store_run_cost : load_run_cost);
  }
  return cost;
}

/// Near the middle, and a multiple of a large power of two, so that tiles stay aligned and few of
/// them need a kernel of their own.
std::int64_t middle_of(std::int64_t size) {
  const auto unit = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(size / 8 | 1));
  return ceil_div(size / 2, unit) * unit;
}

std::int64_t wrap_count(const index::Atom& atom, const index::Extents& extents) {
  const auto [low, high] = index::range(atom.operand, extents);
  return floor_div(high, atom.bound) - floor_div(low, atom.bound);
}

/// Adds the first step of `var` at which each mod in `expr` wraps.
void find_wraps(const index::Expr& expr, index::Var var, const index::Extents& extents,
                std::set<std::int64_t>& cuts) {
  for (const auto& [coefficient, atom] : expr.terms()) {
    if (!atom->variables[var]) continue;
    find_wraps(atom->operand, var, extents, cuts);
    if (atom->kind != index::Atom::Kind::mod || wrap_count(*atom, extents) > max_wraps) continue;
    const auto wraps_in = [&, &wrapping = *atom](std::int64_t steps) {
      index::Extents shorter = extents;
      shorter[var] = steps;
      return wrap_count(wrapping, shorter);
    };
    // Where another loop wraps it at every step, this would only shave off one sliver after
    // another.
    if (wraps_in(1) >= wraps_in(extents[var])) continue;
    cuts.insert(bisect(1, extents[var], [&](std::int64_t steps) { return wraps_in(steps) == 0; }));
  }
}

struct Halves {
  Tile first;
  Tile second;
  double cost;
};

/// Nothing for a single point. Of equal cuts it takes the outermost loop's middle.
std::optional<Halves> best_cut(const Footprint& footprint, const Tile& tile) {
  std::optional<Halves> best;
  for (std::size_t loop = 0; loop < tile.box.size(); ++loop) {
    const auto [offset, size] = tile.box[loop];
    if (size == 1) continue;
    const auto consider = [&, offset = offset, size = size](std::int64_t at) {
      Box first = tile.box;
      Box second = tile.box;
      first[loop] = {offset, at};
      second[loop] = {offset + at, size - at};
      Halves halves{stage(footprint, first), stage(footprint, second), 0};
      halves.cost = cost_of(halves.first) + cost_of(halves.second);
      if (!best || halves.cost < best->cost) best = std::move(halves);
    };
    consider(middle_of(size));
    std::set<std::int64_t> wraps;
    for (const Place& place : tile.places) {
      find_wraps(place.address, footprint.loops[loop], tile.extents, wraps);
    }
    for (const std::int64_t at : wraps) consider(at);
  }
  return best;
}

Tile whole_of(const Footprint& footprint) {
  Box whole;
  for (const index::Var var : footprint.loops) whole.push_back({0, footprint.extents[var]});
  return stage(footprint, std::move(whole));
}

/// Nothing if the tile is to be run as it is left.
std::optional<Halves> cut(const Footprint& footprint, const TileLimits& limits, Tile& tile) {
  const bool must_cut =
      limits.bytes_of(tile) > limits.max_bytes || point_count(tile.box) > limits.max_points;
  if (!must_cut && tile.bytes <= limits.preferred_bytes) return std::nullopt;
  auto halves = best_cut(footprint, tile);
  if (!halves && must_cut) {
    Tile listed = stage(footprint, tile.box, Packing::listings);
    if (listed.bytes < tile.bytes) tile = std::move(listed);
  }
  if (halves && !must_cut && halves->cost > max_needless_growth * cost_of(tile)) halves.reset();
  return halves;
}

/// Adds the tile that each of `places` falls in. They ascend, and `tile` has those from `first` on.
void find_tiles(const Footprint& footprint, const TileLimits& limits, Tile tile, std::int64_t first,
                std::span<const std::int64_t> places, std::vector<Tile>& found) {
  if (places.empty()) return;
  auto halves = cut(footprint, limits, tile);
  if (!halves) return void(found.insert(found.end(), places.size(), tile));
  const auto middle = saturating_add(first, point_count(halves->first.box));
  const auto before = std::ranges::lower_bound(places, middle) - places.begin();
  find_tiles(footprint, limits, std::move(halves->first), first, places.first(before), found);
  find_tiles(footprint, limits, std::move(halves->second), middle, places.subspan(before), found);
}

/// The cutter's tiles at so many evenly spaced places among its points.
std::vector<Tile> sample_tiles(const Footprint& footprint, const TileLimits& limits, int count) {
  Tile whole = whole_of(footprint);
  const auto share = point_count(whole.box) / count;
  std::vector<std::int64_t> places(count);
  // Not at the middles of the shares, where cuts leave slivers.
  for (int i = 0; i < count; ++i) places[i] = share * i + share / 3;
  std::vector<Tile> found;
  find_tiles(footprint, limits, std::move(whole), 0, places, found);
  return found;
}

/// What it costs beside its bytes and runs that a load is from a file.
double cost_of_reaching(const Region& region) {
  if (region.listing) return load_run_cost * static_cast<double>(region.volume());
  if (region.has_distant_runs()) return read_call_cost * static_cast<double>(region.run_count());
  double span = 0;
  for (const Region::Dimension& dimension : region.dimensions)
    span += static_cast<double>(dimension.stride) * static_cast<double>(dimension.count - 1);
  return mapped_byte_cost * std::min(span * region.value_bytes,
                                     mapped_run_bytes * static_cast<double>(region.run_count()));
}

}  // namespace

std::int64_t TileLimits::bytes_of(const Tile& tile) const {
  return saturating_add(tile.bytes, saturating_mul(point_count(tile.box), working_bytes));
}

Cutter::Cutter(const Footprint& footprint, TileLimits limits)
    : footprint_(footprint), limits_(limits), waiting_{whole_of(footprint)} {}

std::optional<Tile> Cutter::next() {
  while (!waiting_.empty()) {
    Tile tile = std::move(waiting_.back());
    waiting_.pop_back();
    auto halves = cut(footprint_, limits_, tile);
    if (!halves) return tile;
    waiting_.push_back(std::move(halves->second));
    waiting_.push_back(std::move(halves->first));
  }
  return std::nullopt;
}

double estimate_cost(const Footprint& footprint, const TileLimits& limits) {
  const bool is_affine = std::ranges::all_of(
      footprint.touches, [](const Touch& touch) { return touch.address.is_affine(); });
  const int count = is_affine ? 1 : sampled_tiles;
  double for_a_point = 0;
  for (const Tile& tile : sample_tiles(footprint, limits, count)) {
    if (limits.bytes_of(tile) > limits.max_bytes) return HUGE_VAL;
    double cost = tile_cost + cost_of(tile);
    for (const Region& region : tile.regions) {
      if (!region.is_store) cost += cost_of_reaching(region);
    }
    for_a_point += cost / static_cast<double>(point_count(tile.box)) / count;
  }
  return for_a_point * static_cast<double>(index::point_count(footprint.loops, footprint.extents));
}

}  // namespace tilery::tiles
