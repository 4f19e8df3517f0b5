#include "tilery/affine_map.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "index/extremes.h"
#include "index/simplify.h"
#include "index/syntax.h"
#include "tile/tiling.h"

namespace tilery {

struct AffineMap::Definition : index::WrittenMap {};

namespace {

constexpr int max_pieces = 64;

void check_rank(std::string_view operation, std::string_view name, const Shape& numbers, int rank) {
  if (std::ssize(numbers) == rank) return;
  fail<ShapeError>("{}: the map has {} dimension{}, which does not fit the {} {}", operation, rank,
                   rank == 1 ? "" : "s", name, to_string(numbers));
}

/// Gives whether the tile has any points.
bool check_tile(std::string_view operation, const Point& offsets, const Shape& sizes, int rank) {
  check_rank(operation, "offsets", offsets, rank);
  check_rank(operation, "sizes", sizes, rank);
  for (int i = 0; i < rank; ++i) {
    if (sizes[i] < 0) fail<ValueError>("{}: a size in {} is negative", operation, to_string(sizes));
    if (offsets[i] > 0 && sizes[i] - 1 > INT64_MAX - offsets[i]) {
      fail<OverflowError>("{}: dimension {} of the tile at {} of size {} overflows 64 bits",
                          operation, i, to_string(offsets), to_string(sizes));
    }
  }
  return std::ranges::count(sizes, 0) == 0;
}

/// Calls `use` with each result. An overflow names the result, and the place that `where` gives.
void for_each_result(std::string_view operation, const index::Map& results, auto where, auto use) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    try {
      use(results[i]);
    } catch (const OverflowError& error) {
      fail<OverflowError>("{}: {} (in result {}, {})", operation, error.what(), i, where());
    }
  }
}

auto on_tile(const Point& offsets, const Shape& sizes) {
  return [&] {
    return fmt::format("on the tile at {} of size {}", to_string(offsets), to_string(sizes));
  };
}

tiles::Box to_box(const Point& offsets, const Shape& sizes) {
  tiles::Box box;
  for (std::size_t i = 0; i < sizes.size(); ++i) box.push_back({offsets[i], sizes[i]});
  return box;
}

}  // namespace

AffineMap::AffineMap(Definition definition)
    : definition_(std::make_shared<const Definition>(std::move(definition))) {}

AffineMap AffineMap::parse(std::string_view text, const Symbols& symbols) {
  return AffineMap({index::parse(text, symbols)});
}

int AffineMap::dimension_count() const { return definition_->dimensions; }
int AffineMap::result_count() const { return static_cast<int>(definition_->results.size()); }

bool AffineMap::operator==(const AffineMap& other) const {
  return to_string(*this) == to_string(other);
}

Point AffineMap::operator()(const Point& point) const {
  check_rank("affine map", "point", point, dimension_count());
  Point image;
  for_each_result(
      "affine map", definition_->results, [&] { return "at " + to_string(point); },
      [&](const index::Expr& result) { image.push_back(index::evaluate(result, point)); });
  return image;
}

AffineMap AffineMap::compose(const AffineMap& inner) const {
  if (inner.result_count() != dimension_count()) {
    fail<ShapeError>("compose: the inner map gives {} indices, and the outer one takes {}",
                     inner.result_count(), dimension_count());
  }
  const index::Map& values = inner.definition_->results;
  Definition composed{{inner.dimension_count(), {}, inner.definition_->ceilings}};
  std::int64_t terms = 0;
  for_each_result(
      "compose", definition_->results, [] { return "of the outer map"; },
      [&](const index::Expr& result) {
        const auto& value = composed.results.emplace_back(index::substitute(result, values));
        if (const auto limit = index::broken_limit(value, terms)) {
          fail<ValueError>("compose: {} (in result {})", *limit, composed.results.size() - 1);
        }
        terms += value.size();
      });
  for (const index::Expr& ceiling : definition_->ceilings) {
    composed.ceilings.insert(index::substitute(ceiling, values));
  }
  return AffineMap(std::move(composed));
}

AffineMap AffineMap::simplify(const Shape& domain) const {
  check_rank("simplify", "domain", domain, dimension_count());
  const Point origin(domain.size());
  if (!check_tile("simplify", origin, domain, dimension_count())) return *this;
  Definition simple{{dimension_count(), {}}};
  for_each_result("simplify", definition_->results, on_tile(origin, domain),
                  [&](const index::Expr& result) {
                    simple.results.push_back(index::restrict_to(result, origin, domain));
                  });
  return AffineMap(std::move(simple));
}

std::vector<std::vector<Monotonicity>> AffineMap::monotonicity(const Point& offsets,
                                                               const Shape& sizes) const {
  if (!check_tile("monotonicity", offsets, sizes, dimension_count())) {
    return {definition_->results.size(), std::vector(sizes.size(), Monotonicity::constant)};
  }
  std::vector<std::vector<Monotonicity>> table;
  for_each_result("monotonicity", definition_->results, on_tile(offsets, sizes),
                  [&](const index::Expr& result) {
                    const auto local = index::restrict_to(result, offsets, sizes);
                    table.push_back(index::monotonicity(local, sizes));
                  });
  return table;
}

TileSlice AffineMap::slice(const Point& offsets, const Shape& sizes) const {
  const bool has_points = check_tile("slice", offsets, sizes, dimension_count());
  const tiles::Box tile = to_box(offsets, sizes);
  tiles::Box box;
  bool all_tight = true;
  Definition rebased{{dimension_count(), {}}};
  for_each_result(
      "slice", definition_->results, on_tile(offsets, sizes), [&](const index::Expr& result) {
        bool tight = true;
        box.push_back(has_points ? tiles::slice({result}, tile, &tight)[0] : tiles::Piece{});
        all_tight &= tight;
        rebased.results.push_back(
            has_points ? index::restrict_to(result, offsets, sizes) - box.back().offset : 0);
      });
  return {tiles::offsets_of(box),
          tiles::sizes_of(box),
          all_tight,
          AffineMap(std::move(rebased)),
          offsets,
          sizes};
}

std::vector<TileSlice> AffineMap::pieces(const Point& offsets, const Shape& sizes,
                                         int limit) const {
  if (limit < 1 || limit > max_pieces) {
    fail<ValueError>("pieces: the limit must be from 1 to {}, not {}", max_pieces, limit);
  }
  if (!check_tile("pieces", offsets, sizes, dimension_count())) return {};
  // This names the result if there is an overflow.
  TileSlice whole = slice(offsets, sizes);
  const auto parts = tiles::split_at_seams(definition_->results, to_box(offsets, sizes), limit);
  if (parts.size() == 1) return {std::move(whole)};
  std::vector<TileSlice> slices;
  for (const tiles::Box& part : parts) {
    slices.push_back(slice(tiles::offsets_of(part), tiles::sizes_of(part)));
  }
  return slices;
}

std::string to_string(const AffineMap& map) { return index::to_string(*map.definition_); }

std::string to_string(Monotonicity monotonicity) {
  constexpr std::array names{"constant", "increasing", "decreasing", "neither", "unknown"};
  return names.at(static_cast<std::size_t>(monotonicity));
}

}  // namespace tilery
