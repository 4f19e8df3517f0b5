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

/// One term of an address: `along.stride` times a position from 0 to below `along.count`.
struct Walk {
  Region::Dimension along;
  Expr position;
  /// The region's dimension that it moves in.
  std::size_t dimension = 0;
};

/// One touch. Its own region starts at `corner` of the one that it has joined.
struct Member {
  int touch;
  std::vector<Walk> walks{};
  Coordinates corner{};
};

struct Cluster {
  Region region;
  std::vector<Member> members;
};

/// Adds where the walk starts to `first`.
Walk walk_of(const index::Term& term, const index::Extents& extents, std::int64_t& first) {
  const index::Atom& atom = *term.atom;
  const auto stride = std::abs(term.coefficient);
  const bool is_forward = term.coefficient > 0;
  if (atom.kind == index::Atom::Kind::mod) {
    // -(x mod n) = (-1 - x) mod n - (n - 1)
    const Expr unwrapped = is_forward ? atom.operand : -1 - atom.operand;
    const auto [low, high] = index::range(unwrapped, extents);
    if (high - low + 1 < atom.bound) {
      const auto start = floor_mod(low, atom.bound);
      first += stride * (start - (is_forward ? Integer(0) : atom.bound - 1));
      return {{stride, high - low + 1, atom.bound - start, atom.bound}, unwrapped - low};
    }
  }
  const Expr value({1, term.atom});
  const auto [low, high] = index::range(value, extents);
  first += term.coefficient * (is_forward ? low : high);
  return {{stride, high - low + 1}, is_forward ? value - low : high - value};
}

/// Each term of an address moves in one dimension: a new one, or the last if it leaves no gap.
Cluster cluster_of(const Touch& touch, int number, const Expr& address,
                   const index::Extents& extents) {
  Region region{touch.buffer, touch.value_bytes, touch.is_store, address.constant(), {{}}};
  Member member{number};
  for (const index::Term& term : address.terms())
    member.walks.push_back(walk_of(term, extents, region.first));
  std::ranges::sort(member.walks, {}, [](const Walk& walk) { return walk.along.stride; });
  for (Walk& walk : member.walks) {
    Region::Dimension& last = region.dimensions.back();
    const auto gap = last.stride == 1 && !touch.is_store ? max_gap_bytes / touch.value_bytes : 0;
    const auto steps = walk.along.stride / last.stride;
    if (last.period == 0 && walk.along.period == 0 && walk.along.stride % last.stride == 0 &&
        steps - gap <= last.count) {
      last.count = checked_add(last.count, checked_mul(walk.along.count - 1, steps));
    } else {
      region.dimensions.push_back(walk.along);
    }
    walk.dimension = region.dimensions.size() - 1;
  }
  member.corner.resize(region.dimensions.size());
  return {std::move(region), {std::move(member)}};
}

/// Simplification spells `y mod c` as `y - c (y floordiv c)` where that is shorter. This undoes it
/// for one quotient, since a box round two terms that move together is mostly empty.
Expr with_remainder(const Expr& address, const index::Term& quotient,
                    const index::Extents& extents) {
  const index::Atom& atom = *quotient.atom;
  const index::Term& leading = atom.operand.terms().front();
  for (const auto& [coefficient, other] : address.terms()) {
    if (Expr({1, other}) != Expr({1, leading.atom})) continue;
    const Expr zero =
        index::mod(atom.operand, atom.bound) + Expr({atom.bound, quotient.atom}) - atom.operand;
    const auto factor = coefficient / leading.coefficient;
    const auto largest = saturating_mul(std::abs(factor), index::magnitude(zero, extents));
    if (largest < INT64_MAX / 2) return address + zero * factor;
  }
  return address;
}

/// A load as a listing, if that takes at most half the room of `box`.
Cluster listed_if_sparse(Cluster box, const Expr& address, index::Extents extents) {
  const index::VarSet used = address.variables();
  std::int64_t count = 1;
  Expr position;
  for (auto var = static_cast<index::Var>(extents.size()); var-- > 0;) {
    if (!used[var]) extents[var] = 1;
    if (extents[var] > 1) position += Expr::variable(var) * count;
    count = checked_mul(count, extents[var]);
  }
  if (count > box.region.volume() / 2) return box;
  box.region.dimensions = {{1, count}};
  box.region.listing = {address, std::move(extents)};
  box.members[0].walks = {{{1, count}, position}};
  box.members[0].corner = {0};
  return box;
}

/// For a load, the one with the least to spare.
Cluster tightest_cluster(const Touch& touch, int number, const Expr& address,
                         const index::Extents& extents, Packing packing) {
  Cluster best = cluster_of(touch, number, address, extents);
  if (touch.is_store) return best;
  Expr spelling = address;
  for (const index::Term& term : address.terms()) {
    if (term.atom->kind != index::Atom::Kind::floor_div) continue;
    Expr other = with_remainder(spelling, term, extents);
    Cluster cluster = cluster_of(touch, number, other, extents);
    if (cluster.region.volume() >= best.region.volume()) continue;
    best = std::move(cluster);
    spelling = std::move(other);
  }
  if (packing == Packing::boxes) return best;
  return listed_if_sparse(std::move(best), address, extents);
}

bool is_box(const Region& region) {
  return !region.listing && std::ranges::none_of(region.dimensions, &Region::Dimension::period);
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
  if (own.buffer != other.buffer || own.value_bytes != other.value_bytes || !is_box(own) ||
      !is_box(other) || !std::ranges::equal(own.dimensions, other.dimensions, {}, stride, stride)) {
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
Expr rebased(const Member& member, const Region& region) {
  const auto& dimensions = region.dimensions;
  std::vector<std::int64_t> pitches{1};
  Expr address;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    address += member.corner[i] * pitches[i];
    pitches.push_back(checked_mul(pitches[i], dimensions[i].count));
  }
  for (const auto& [along, position, i] : member.walks) {
    address += position * (along.stride / dimensions[i].stride * pitches[i]);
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

void anchor_unstaged(const Footprint& footprint, Tile& tile) {
  const auto first_slot = footprint.is_staged.size() + tile.regions.size();
  for (std::size_t i = 0; i < tile.places.size(); ++i) {
    const Touch& touch = footprint.touches[i];
    auto& [slot, address] = tile.places[i];
    if (slot < 0 || footprint.is_staged[touch.buffer]) continue;
    auto anchor = std::ranges::find_if(tile.anchors, [&](const Anchor& other) {
      return other.buffer == touch.buffer && other.value_bytes == touch.value_bytes;
    });
    if (anchor == tile.anchors.end())
      anchor = tile.anchors.insert(anchor, {touch.buffer, touch.value_bytes, address.constant()});
    slot = static_cast<int>(first_slot + (anchor - tile.anchors.begin()));
    address += -anchor->first;
  }
}

}  // namespace

Tile stage(const Footprint& footprint, Box box, Packing packing) {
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
    singles.push_back(tightest_cluster(touch, number, place.address, tile.extents, packing));
  }

  for (auto& [region, members] : clusters_of(std::move(singles))) {
    const auto slot = static_cast<int>(footprint.is_staged.size() + tile.regions.size());
    for (const Member& member : members) {
      tile.places[member.touch] = {slot, rebased(member, region)};
    }
    region.staged_at = tile.bytes;
    tile.bytes = saturating_add(
        tile.bytes, saturating_mul(ceil_div(region.bytes(), region_alignment), region_alignment));
    if (!region.is_store) tile.loaded_bytes = tile.bytes;
    tile.regions.push_back(std::move(region));
  }
  anchor_unstaged(footprint, tile);
  return tile;
}

}  // namespace tilery::tiles
