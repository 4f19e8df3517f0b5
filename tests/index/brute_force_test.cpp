#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "random_map.h"

namespace tilery::test {
namespace {

constexpr Magnitudes small{.factor = 12, .divisor = 32, .offset = 100, .size = 24};

/// Calls `visit` with each point of a box that is not empty.
void for_each_point(const Point& offsets, const Shape& sizes, auto visit) {
  for (Point point = offsets;;) {
    visit(point);
    std::size_t i = 0;
    for (; i < point.size() && ++point[i] == offsets[i] + sizes[i]; ++i) point[i] = offsets[i];
    if (i == point.size()) return;
  }
}

/// Checks a slice at each point of its tile, and gives whether no smaller box would do.
bool check_slice(const RandomMap& random, const TileSlice& slice) {
  const auto rank = random.results.size();
  Point least(rank, INT64_MAX);
  Point greatest(rank, INT64_MIN);
  Point local(slice.tile_sizes.size());
  bool rebased_right = true;
  for_each_point(slice.tile_offsets, slice.tile_sizes, [&](const Point& point) {
    for (std::size_t i = 0; i < point.size(); ++i) local[i] = point[i] - slice.tile_offsets[i];
    const Point in_slice = slice.map(local);
    for (std::size_t i = 0; i < rank; ++i) {
      const auto index = random.results[i](point);
      rebased_right &= in_slice[i] == index - slice.offsets[i];
      least[i] = std::min(least[i], index);
      greatest[i] = std::max(greatest[i], index);
    }
  });
  EXPECT_TRUE(rebased_right) << random.description();
  EXPECT_TRUE(box_contains(slice.offsets, slice.sizes, least) &&
              box_contains(slice.offsets, slice.sizes, greatest))
      << random.description();
  bool exact = least == slice.offsets;
  for (std::size_t i = 0; i < rank; ++i) exact &= greatest[i] - least[i] + 1 == slice.sizes[i];
  EXPECT_TRUE(exact || !slice.tight) << random.description();
  return exact;
}

std::int64_t volume(const Shape& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

void check_pieces(const RandomMap& random, const TileSlice& whole,
                  const std::vector<TileSlice>& pieces) {
  std::int64_t points = 0;
  std::int64_t elements = 0;
  for (const TileSlice& piece : pieces) {
    check_slice(random, piece);
    points += volume(piece.tile_sizes);
    elements += volume(piece.sizes);
  }
  EXPECT_LT(elements, volume(whole.sizes)) << random.description();
  EXPECT_EQ(points, volume(random.sizes)) << random.description();
  for_each_point(random.offsets, random.sizes, [&](const Point& point) {
    EXPECT_TRUE(std::ranges::any_of(pieces, [&](const TileSlice& piece) {
      return box_contains(piece.tile_offsets, piece.tile_sizes, point);
    })) << random.description();
  });
}

TEST(RandomMaps, SlicesAndPiecesHoldEveryIndexAndAreTight) {
  constexpr unsigned count = 100'000;
  unsigned exact = 0;
  unsigned flagged = 0;
  unsigned split = 0;
  for (unsigned seed = 0; seed < count && !HasFailure(); ++seed) {
    const RandomMap random(seed, small);
    const auto map = AffineMap::parse(random.text());
    const TileSlice slice = map.slice(random.offsets, random.sizes);
    exact += check_slice(random, slice) ? 1 : 0;
    flagged += slice.tight ? 1 : 0;
    // Pieces cost several slices, so a part of the maps has to do.
    if (seed % 8 != 0) continue;
    if (const auto pieces = map.pieces(random.offsets, random.sizes); pieces.size() != 1) {
      check_pieces(random, slice, pieces);
      ++split;
    }
  }
  fmt::print("Of {} slices, {} are tight and {} say so; {} came in pieces.\n", count, exact,
             flagged, split);
  EXPECT_GE(flagged, count / 100 * 99);
  EXPECT_GE(split, count / 100);
}

Monotonicity walk(const RandomMap& random, const Tree& result, std::size_t dimension) {
  bool rises = false;
  bool falls = false;
  for_each_point(random.offsets, random.sizes, [&](Point point) {
    const auto here = result(point);
    if (++point[dimension] == random.offsets[dimension] + random.sizes[dimension]) return;
    rises |= result(point) > here;
    falls |= result(point) < here;
  });
  if (rises) return falls ? Monotonicity::neither : Monotonicity::increasing;
  return falls ? Monotonicity::decreasing : Monotonicity::constant;
}

TEST(RandomMaps, MonotonicityIsThatOfAWalk) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const RandomMap random(seed, small);
    const auto table = AffineMap::parse(random.text()).monotonicity(random.offsets, random.sizes);
    for (std::size_t i = 0; i < random.results.size(); ++i) {
      for (std::size_t j = 0; j < random.sizes.size(); ++j) {
        ASSERT_EQ(to_string(table[i][j]), to_string(walk(random, random.results[i], j)))
            << random.description();
      }
    }
  }
}

TEST(RandomMaps, PrintSimplifyAndComposeKeepTheValues) {
  for (unsigned seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    const RandomMap random(seed, small);
    const auto map = AffineMap::parse(random.text());
    const auto simple = map.simplify(random.sizes);
    RandomMap outer(seed + 1, small);
    for (unsigned next = seed + 2; outer.sizes.size() != random.results.size(); ++next) {
      outer = RandomMap(next, small);
    }
    const auto composed = AffineMap::parse(outer.text()).compose(map);
    for (const AffineMap& printed : {map, simple, composed}) {
      ASSERT_EQ(AffineMap::parse(to_string(printed)), printed) << to_string(printed);
    }
    for_each_point(Point(random.sizes.size()), random.sizes, [&](const Point& point) {
      Point image;
      Point last;
      for (const Tree& result : random.results) image.push_back(result(point));
      for (const Tree& result : outer.results) last.push_back(result(image));
      ASSERT_TRUE(map(point) == image && simple(point) == image && composed(point) == last)
          << random.description();
    });
  }
}

}  // namespace
}  // namespace tilery::test
