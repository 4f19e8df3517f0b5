#include "tile/cutter.h"

#include <bit>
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

}  // namespace

std::int64_t TileLimits::bytes_of(const Tile& tile) const {
  return saturating_add(tile.bytes, saturating_mul(point_count(tile.box), working_bytes));
}

Cutter::Cutter(const Footprint& footprint, TileLimits limits)
    : footprint_(footprint), limits_(limits) {
  Box whole;
  for (const index::Var var : footprint.loops) whole.push_back({0, footprint.extents[var]});
  waiting_.push_back(stage(footprint, std::move(whole)));
}

std::optional<Tile> Cutter::next() {
  while (!waiting_.empty()) {
    Tile tile = std::move(waiting_.back());
    waiting_.pop_back();
    const bool must_cut =
        limits_.bytes_of(tile) > limits_.max_bytes || point_count(tile.box) > limits_.max_points;
    if (!must_cut && tile.bytes <= limits_.preferred_bytes) return tile;
    auto halves = best_cut(footprint_, tile);
    if (!halves && must_cut) {
      Tile listed = stage(footprint_, tile.box, Packing::listings);
      if (listed.bytes < tile.bytes) return listed;
    }
    if (!halves || (!must_cut && halves->cost > max_needless_growth * cost_of(tile))) return tile;
    waiting_.push_back(std::move(halves->second));
    waiting_.push_back(std::move(halves->first));
  }
  return std::nullopt;
}

}  // namespace tilery::tiles
