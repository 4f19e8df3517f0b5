#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "core/checked.h"
#include "index/range.h"
#include "index/simplify.h"
#include "tile/bisect.h"
#include "tile/tiling.h"

namespace tilery::tiles {
namespace {

using index::Atom;

/// Tried for one box. The outer divisions of a map come first.
constexpr std::size_t max_cuts = 32;

/// A dimension, and how many of its points come before the cut.
using Cut = std::pair<std::size_t, std::int64_t>;

/// Adds where the quotient of `atom` first and last changes, along the edge of the box in `var`.
/// If it is not monotonic these are some of its changes, which is enough: any cut is sound.
void add_cuts(const Atom& atom, std::size_t var, const index::Extents& sizes, std::set<Cut>& cuts) {
  std::vector<std::int64_t> point(sizes.size());
  const auto quotient = [&](std::int64_t x) {
    point[var] = x;
    return floor_div(index::evaluate(atom.operand, point), atom.bound);
  };
  const auto last = sizes[var] - 1;
  const auto at_first = quotient(0);
  const auto at_last = quotient(last);
  if (at_first == at_last) return;
  cuts.emplace(var, bisect(0, last, [&](std::int64_t x) { return quotient(x) == at_first; }) + 1);
  cuts.emplace(var, bisect(last, 0, [&](std::int64_t x) { return quotient(x) == at_last; }));
}

std::set<Cut> find_cuts(const index::Map& map, const Box& tile) {
  const index::Extents sizes = sizes_of(tile);
  index::Map pending;
  for (const auto& expr : map) pending.push_back(index::restrict_to(expr, offsets_of(tile), sizes));
  std::set<Cut> cuts;
  for (std::size_t i = 0; i < pending.size(); ++i) {
    for (const index::Expr sum = pending[i]; const index::Term& term : sum.terms()) {
      const Atom& atom = *term.atom;
      if (atom.kind == Atom::Kind::variable) continue;
      pending.push_back(atom.operand);
      for (std::size_t var = 0; var < sizes.size() && cuts.size() < max_cuts; ++var) {
        if (atom.variables[var]) add_cuts(atom, var, sizes, cuts);
      }
    }
  }
  return cuts;
}

/// Of the slice by intervals alone, which is quick enough to rank cuts.
double rough_volume(const index::Map& map, const Box& tile) {
  const index::Extents sizes = sizes_of(tile);
  double volume = 1;
  for (const index::Expr& expr : map) {
    const auto [low, high] = index::range(index::restrict_to(expr, offsets_of(tile), sizes), sizes);
    volume *= static_cast<double>(high) - low + 1;
  }
  return volume;
}

double volume(const index::Map& map, const Box& tile) {
  double product = 1;
  for (const Piece& piece : slice(map, tile)) product *= piece.size;
  return product;
}

std::optional<std::array<Box, 2>> best_halves(const index::Map& map, const Box& tile) {
  std::optional<std::array<Box, 2>> best;
  double least = 0;
  for (const auto& [var, count] : find_cuts(map, tile)) {
    std::array halves{tile, tile};
    halves[0][var].size = count;
    halves[1][var] = {tile[var].offset + count, tile[var].size - count};
    const auto sum = rough_volume(map, halves[0]) + rough_volume(map, halves[1]);
    if (best && sum >= least) continue;
    best = std::move(halves);
    least = sum;
  }
  const bool saves =
      best && volume(map, best->front()) + volume(map, best->back()) < volume(map, tile);
  return saves ? best : std::nullopt;
}

}  // namespace

std::vector<Box> split_at_seams(const index::Map& map, const Box& tile, int limit) {
  // Those before `next` gain nothing from a cut.
  std::vector<Box> parts{tile};
  for (std::ptrdiff_t next = 0; next < std::ssize(parts) && std::ssize(parts) < limit;) {
    if (const auto halves = best_halves(map, parts[next])) {
      parts.erase(parts.begin() + next);
      parts.insert(parts.end(), halves->begin(), halves->end());
    } else {
      ++next;
    }
  }
  std::ranges::sort(parts, {}, offsets_of);
  return parts;
}

}  // namespace tilery::tiles
