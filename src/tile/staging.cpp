#include "tile/staging.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "core/checked.h"
#include "index/range.h"
#include "index/simplify.h"

namespace tilery::tiles {
namespace {

using index::Expr;

/// Reading over such a gap costs less than starting another run.
constexpr std::int64_t max_gap_bytes = 256;
/// Enough for the widest access of any device, and for a cache line.
constexpr std::int64_t region_alignment = 64;

/// A point of a region, for each of its dimensions.
using Coordinates = std::vector<std::int64_t>;

/// One touch. Its own region starts at `corner` of the one that it has joined.
struct Member {
  int touch;
  Expr address;
  Coordinates corner;
};

struct Cluster {
  Region region;
  std::vector<Member> members;
};

index::Range range_of(const index::Term& term, const index::Extents& extents) {
  return index::range(Expr({1, term.atom}), extents);
}

/// Each term of an address steps along one dimension: a new one, or the last if it leaves no gap.
Region region_of(const Touch& touch, const Expr& address, const index::Extents& extents) {
  Region region{
      touch.buffer, touch.value_bytes, touch.is_store, index::range(address, extents).min, {{}}};
  auto terms = address.terms();
  std::ranges::sort(terms, {}, [](const index::Term& term) { return std::abs(term.coefficient); });
  for (const index::Term& term : terms) {
    const auto [low, high] = range_of(term, extents);
    const auto step = std::abs(term.coefficient);
    auto& [stride, count] = region.dimensions.back();
    const auto gap = stride == 1 && !touch.is_store ? max_gap_bytes / touch.value_bytes : 0;
    if (step % stride == 0 && step / stride - gap <= count) {
      count = checked_add(count, checked_mul(high - low, step / stride));
    } else {
      region.dimensions.push_back({step, high - low + 1});
    }
  }
  return region;
}

/// Coordinates whose address is `distance`. A stencil's neighbours lie on both sides of a row's
/// start, and a record's fields on one, so both roundings are of use.
Coordinates decompose(std::int64_t distance, const Region& region, bool to_nearest) {
  Coordinates steps(region.dimensions.size());
  for (auto i = steps.size(); i-- > 0;) {
    const auto stride = region.dimensions[i].stride;
    steps[i] =
        floor_div(distance, stride) + (to_nearest && floor_mod(distance, stride) > stride / 2);
    distance -= steps[i] * stride;
  }
  return steps;
}

/// Takes `other` in if the box round both is no larger than they are apart.
bool absorb(Cluster& cluster, const Region& other, Member& member) {
  const Region& own = cluster.region;
  const auto stride = &Region::Dimension::stride;
  if (own.buffer != other.buffer || own.value_bytes != other.value_bytes ||
      !std::ranges::equal(own.dimensions, other.dimensions, {}, stride, stride)) {
    return false;
  }
  const auto spare = own.is_store ? 0 : max_gap_bytes / own.value_bytes;
  for (const bool to_nearest : {false, true}) {
    const Coordinates corner = decompose(other.first - own.first, own, to_nearest);
    Region both = own;
    for (std::size_t i = 0; i < corner.size(); ++i) {
      const auto low = std::min<std::int64_t>(corner[i], 0);
      both.first += low * own.dimensions[i].stride;
      both.dimensions[i].count =
          std::max(own.dimensions[i].count, corner[i] + other.dimensions[i].count) - low;
    }
    if (both.volume() - spare > saturating_add(own.volume(), other.volume())) continue;
    member.corner = corner;
    cluster.members.push_back(std::move(member));
    for (Member& each : cluster.members) {
      for (std::size_t i = 0; i < corner.size(); ++i)
        each.corner[i] -= std::min<std::int64_t>(corner[i], 0);
    }
    cluster.region = std::move(both);
    return true;
  }
  return false;
}

/// The member's address in the packed region.
Expr rebased(const Member& member, const Region& region, const index::Extents& extents) {
  const auto& dimensions = region.dimensions;
  std::vector<std::int64_t> pitches{1};
  Expr address;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    address += member.corner[i] * pitches[i];
    pitches.push_back(checked_mul(pitches[i], dimensions[i].count));
  }
  for (const index::Term& term : member.address.terms()) {
    auto i = dimensions.size() - 1;
    while (dimensions[i].stride > std::abs(term.coefficient)) --i;
    const auto [low, high] = range_of(term, extents);
    const Expr from_start = Expr({1, term.atom}) - (term.coefficient > 0 ? low : high);
    address += from_start * (term.coefficient / dimensions[i].stride * pitches[i]);
  }
  return address;
}

bool never_happens(const Touch& touch, const Tile& tile) {
  return std::ranges::any_of(touch.guards, [&](const Expr& guard) {
    return index::range(index::compose(guard, tile.shifted, tile.extents), tile.extents).max < 0;
  });
}

/// Touches that lie close share a region, so that they are read once and written in long runs.
std::vector<Cluster> clusters_of(std::vector<Cluster> singles) {
  std::ranges::stable_sort(singles, {}, [](const Cluster& single) {
    return std::tuple(single.region.is_store, single.region.buffer, single.region.first);
  });
  std::vector<Cluster> clusters;
  for (Cluster& single : singles) {
    const auto takes_it = [&](Cluster& cluster) {
      return absorb(cluster, single.region, single.members[0]);
    };
    if (std::ranges::none_of(clusters, takes_it)) clusters.push_back(std::move(single));
  }
  return clusters;
}

}  // namespace

std::int64_t Region::volume() const {
  std::int64_t values = 1;
  for (const Dimension& dimension : dimensions) values = saturating_mul(values, dimension.count);
  return values;
}

std::int64_t Region::bytes() const { return saturating_mul(volume(), value_bytes); }

std::int64_t Region::run_length() const {
  std::int64_t length = 1;
  for (const auto& [stride, count] : dimensions) {
    if (stride != length) break;
    length *= count;
  }
  return length;
}

std::int64_t Region::address_of(std::int64_t packed) const {
  std::int64_t address = first;
  for (const auto& [stride, count] : dimensions) {
    address += packed % count * stride;
    packed /= count;
  }
  return address;
}

Tile stage(const Footprint& footprint, Box box) {
  Tile tile{std::move(box), footprint.extents, index::identity_map(footprint.extents.size())};
  for (std::size_t i = 0; i < tile.box.size(); ++i) {
    const auto [offset, size] = tile.box[i];
    const index::Var var = footprint.loops[i];
    tile.extents[var] = size;
    tile.shifted[var] = (size > 1 ? Expr::variable(var) : Expr()) + offset;
  }

  std::vector<Cluster> singles;
  for (const Touch& touch : footprint.touches) {
    const auto number = static_cast<int>(tile.places.size());
    Place& place = tile.places.emplace_back();
    if (never_happens(touch, tile)) continue;
    place = {touch.buffer, index::compose(touch.address, tile.shifted, tile.extents)};
    if (!footprint.is_staged[touch.buffer]) continue;
    const Region region = region_of(touch, place.address, tile.extents);
    singles.push_back({region, {{number, place.address, Coordinates(region.dimensions.size())}}});
  }

  for (auto& [region, members] : clusters_of(std::move(singles))) {
    const auto slot = static_cast<int>(footprint.is_staged.size() + tile.regions.size());
    for (const Member& member : members) {
      tile.places[member.touch] = {slot, rebased(member, region, tile.extents)};
    }
    region.staged_at = tile.bytes;
    tile.bytes = saturating_add(
        tile.bytes, saturating_mul(ceil_div(region.bytes(), region_alignment), region_alignment));
    if (!region.is_store) tile.loaded_bytes = tile.bytes;
    tile.regions.push_back(std::move(region));
  }
  return tile;
}

}  // namespace tilery::tiles
