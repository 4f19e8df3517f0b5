#include "tile/tiling.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "support/random_expr.h"

namespace tilery::tiles {
namespace {

using index::Expr;

Expr d(index::Var var) { return Expr::variable(var); }

std::pair<std::int64_t, std::int64_t> slice_of(const Expr& expr, Piece tile) {
  const Piece piece = slice({expr}, {tile})[0];
  return {piece.offset, piece.size};
}

TEST(Tiling, CoversEachPointOnce) {
  for (const auto& sizes : test::all_points({6, 5, 7, 6})) {
    const Tiling tiling{{sizes[0] + 1, sizes[1] + 1}, {sizes[2] + 1, sizes[3] + 1}};
    std::map<std::pair<std::int64_t, std::int64_t>, int> visits;
    Box box(2);
    for (std::int64_t number = 0; number < tiling.count(); ++number) {
      tiling.locate(number, box);
      for (const auto& point : test::all_points({box[0].size, box[1].size})) {
        ASSERT_EQ(++(visits[{box[0].offset + point[0], box[1].offset + point[1]}]), 1);
      }
    }
    ASSERT_EQ(std::ssize(visits), tiling.domain[0] * tiling.domain[1]);
    ASSERT_EQ(visits.rbegin()->first, std::pair(sizes[0], sizes[1]));
  }
}

TEST(TileSlice, FollowsARollRowByRow) {
  const Tiling tiling{{4, 128}, {1, 16}};
  const std::array<std::int64_t, 4> rows{2, 0, 1, 2};
  Box tile(2);
  for (std::int64_t number = 0; number < tiling.count(); ++number) {
    tiling.locate(number, tile);
    const Box box = slice({mod(d(0) - 1, 3), d(1)}, tile);
    EXPECT_EQ(box[0].offset, rows[number / 8]);
    EXPECT_EQ(box[0].size, 1);
    EXPECT_EQ(box[1].offset, number % 8 * 16);
    EXPECT_EQ(box[1].size, 16);
  }
}

TEST(TileSlice, IsWholeAcrossAWrapAndTightBetweenWraps) {
  using Pair = std::pair<std::int64_t, std::int64_t>;
  EXPECT_EQ(slice_of(mod(d(0) + 5, 7), {0, 4}), Pair(0, 7));
  EXPECT_EQ(slice_of(mod(d(0), 8), {0, 4}), Pair(0, 4));
  EXPECT_EQ(slice_of(mod(d(0), 8), {9, 4}), Pair(1, 4));
}

TEST(TileSlice, IsTheSmallestBoxAroundWhatTheTileTouches) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    test::ExprGenerator random(seed);
    const auto sizes = random.extents();
    Box tile;
    for (const auto size : sizes) tile.push_back({random.between(0, 30), size});
    const auto [expr, value] = random.expr(4);
    bool tight = false;
    const Piece piece = slice({expr}, tile, &tight)[0];
    std::set<std::int64_t> touched;
    for (auto point : test::all_points(sizes)) {
      for (std::size_t i = 0; i < point.size(); ++i) point[i] += tile[i].offset;
      touched.insert(value(point));
    }
    ASSERT_TRUE(tight) << to_string(expr);
    ASSERT_EQ(piece.offset, *touched.begin()) << to_string(expr);
    ASSERT_EQ(piece.offset + piece.size - 1, *touched.rbegin()) << to_string(expr);
  }
}

}  // namespace
}  // namespace tilery::tiles
