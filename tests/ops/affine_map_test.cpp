#include "tilery/affine_map.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/errors.h"

namespace tilery {
namespace {

using enum Monotonicity;
using Box = std::pair<Point, Shape>;

constexpr std::int64_t huge = std::int64_t{1} << 62;

AffineMap parse(const std::string& text) { return AffineMap::parse(text); }
AffineMap of_d0(const std::string& results) { return parse("(d0) -> (" + results + ")"); }

Box tight_box(const TileSlice& slice) {
  EXPECT_TRUE(slice.tight);
  return {slice.offsets, slice.sizes};
}

std::string repeat(const std::string& text, int count) {
  std::string whole;
  while (count-- > 0) whole += text;
  return whole;
}

TEST(AffineMap, ReadsMlirsPrecedence) {
  EXPECT_EQ(of_d0("-7 floordiv 3, -7 ceildiv 3, -7 mod 3")({0}), (Point{-3, -2, 2}));
  EXPECT_EQ(of_d0("-d0 floordiv 3, -d0 ceildiv 3, -d0 mod 3")({7}), (Point{-3, -2, 2}));
  EXPECT_EQ(of_d0("2 * d0 mod 4, 1 + d0 mod 4 * 2, d0 - 1 - 1, d0-0x10, --d0")({7}),
            (Point{2, 7, 5, -9, 7}));
  EXPECT_EQ(of_d0("d0 ceildiv 2")({INT64_MAX}), Point{huge});
}

TEST(AffineMap, PrintsWhatItReads) {
  for (const std::string text :
       {"() -> ()", "() -> (3)", "(d0, d1) -> ()", "(d0, d1) -> ((d0 - 1) mod 3, d1)",
        "(d0) -> (-d0 + 7, d0 ceildiv 4, (-d0 + 7) ceildiv 2, (-d0 + 7) floordiv 3)",
        "(d0) -> (-(d0 mod 3), d0 * 2 - (d0 ceildiv 5) * 3, -9223372036854775807)"}) {
    EXPECT_EQ(to_string(parse(text)), text);
  }
  const auto named = AffineMap::parse(" affine_map<(i, _j.$2)[n, k]\n->(i * k mod n, _j.$2)> ",
                                      {{"n", 5}, {"k", -2}});
  EXPECT_EQ(to_string(named), "(d0, d1) -> ((-d0 * 2) mod 5, d1)");
}

TEST(AffineMap, NamesThePlaceOfAnError) {
  EXPECT_REFUSED(ValueError, of_d0("d0 mod 0"), "positive, not 0", "column 13");
  EXPECT_REFUSED(ValueError, of_d0("d0 ceildiv -2"), "positive, not -2", "column 13");
  EXPECT_REFUSED(ValueError, of_d0("8 floordiv d0"), "depends on a dimension", "column 12");
  EXPECT_REFUSED(ValueError, of_d0("d0 * (d0 + 1)"), "product of dimensions", "column 13");
  EXPECT_REFUSED(ValueError, of_d0("\n d1"), "'d1' is not declared", "line 2, column 2");
  EXPECT_REFUSED(ValueError, of_d0("d0 % 2"), "not '%'", "column 13");
  EXPECT_REFUSED(ValueError, of_d0("1.5"), "an integer", "column 10");
  EXPECT_REFUSED(ValueError, of_d0("d0 +"), "not ')'", "column 14");
  EXPECT_REFUSED(ValueError, of_d0("\xc3\xa9"), "byte 0xc3", "column 10");
  EXPECT_REFUSED(ValueError, parse(""), "not the end", "column 1");
  EXPECT_REFUSED(ValueError, parse("() -> ()>"), "expected the end", "column 9");
  EXPECT_REFUSED(ValueError, parse("(i, i) -> ()"), "twice", "column 5");
  EXPECT_REFUSED(ValueError, parse("()[n] -> (n)"), "'n' is given no value", "column 4");
  EXPECT_REFUSED(ValueError, AffineMap::parse("(i) -> ()", {{"i", 1}}), "'i'", "no symbol");
  EXPECT_REFUSED(OverflowError, of_d0("9223372036854775808"), "64 bits", "column 10");
  EXPECT_REFUSED(OverflowError, of_d0("d0 * 0x4000000000000000 * 2"), "column 34");
  EXPECT_REFUSED(OverflowError, of_d0("d0 * 0x4000000000000000 * -2"), "column 34");
}

TEST(AffineMap, KeepsItsLimits) {
  EXPECT_EQ(of_d0(repeat("(", 200) + "d0" + repeat(")", 200)), of_d0("d0"));
  EXPECT_EQ(of_d0(repeat("-", 60000) + "d0"), of_d0("d0"));
  EXPECT_REFUSED(ValueError, of_d0(repeat("(", 60000)), "200 deep", "column 210");
  EXPECT_REFUSED(ValueError, of_d0("d0" + repeat(" mod 7", 65)), "64 deep", "column 397");
  EXPECT_REFUSED(ValueError, of_d0(repeat("1 + ", 20000)), "65536 bytes");
  EXPECT_REFUSED(ValueError, of_d0("0" + repeat(", 0", 32)), "32 results");
  std::string sum = "0";
  for (int divisor = 2; divisor < 258; ++divisor) sum += " + d0 mod " + std::to_string(divisor);
  EXPECT_EQ(of_d0(sum).slice({0}, {huge}).offsets, Point{0});
  EXPECT_REFUSED(ValueError, of_d0(sum + " + d0"), "512 terms");
  EXPECT_REFUSED(ValueError, of_d0(sum).compose(of_d0("d0 mod 1000")), "compose", "512 terms");

  const auto deep = of_d0("d0" + repeat(" * 3 ceildiv 2 mod 101", 32));
  EXPECT_EQ(parse(to_string(deep)), deep);
  EXPECT_REFUSED(ValueError, deep.compose(of_d0("d0 mod 5")), "compose", "64 deep");
}

TEST(AffineMap, ComposesAndSimplifies) {
  const auto split = of_d0("d0 floordiv 8, d0 mod 8");
  const auto join = parse("(i, j) -> (i * 8 + j)");
  EXPECT_EQ(split.compose(join).simplify({5, 8}), parse("(i, j) -> (i, j)"));
  EXPECT_EQ(join.compose(split).simplify({40}), of_d0("d0"));
  EXPECT_EQ(to_string(of_d0("d0 ceildiv 3").compose(join)),
            "(d0, d1) -> ((d0 * 8 + d1) ceildiv 3)");
  EXPECT_REFUSED(ShapeError, join.compose(join), "gives 1", "takes 2");
}

TEST(AffineMap, ReportsMonotonicityOnARange) {
  const auto map = parse("(i, j) -> (i mod 8 - j floordiv 4, i - i floordiv 3)");
  using Table = std::vector<std::vector<Monotonicity>>;
  EXPECT_EQ(map.monotonicity({9, 0}, {4, 4}),
            (Table{{increasing, constant}, {increasing, constant}}));
  EXPECT_EQ(map.monotonicity({-5, 0}, {huge, huge}),
            (Table{{neither, decreasing}, {increasing, constant}}));
  EXPECT_EQ(map.monotonicity({0, 0}, {0, 9}), Table(2, {constant, constant}));
}

TEST(AffineMap, SlicesAcrossAndBetweenWraps) {
  EXPECT_EQ(tight_box(of_d0("(d0 + 5) mod 7").slice({0}, {4})), Box({0}, {7}));
  EXPECT_EQ(tight_box(of_d0("d0 mod 8").slice({0}, {4})), Box({0}, {4}));
  EXPECT_EQ(tight_box(of_d0("d0 mod 8").slice({-7}, {4})), Box({1}, {4}));
  const TileSlice slice = of_d0("d0 mod 8").slice({9}, {4});
  EXPECT_EQ(tight_box(slice), Box({1}, {4}));
  EXPECT_EQ(slice.map, of_d0("d0"));
}

TEST(AffineMap, SlicesEmptyAndEnormousTiles) {
  EXPECT_EQ(tight_box(of_d0("d0 + 5, 3").slice({2}, {0})), Box({0, 0}, {0, 0}));
  EXPECT_TRUE(of_d0("d0").pieces({2}, {0}).empty());
  EXPECT_EQ(tight_box(parse("() -> (3)").slice({}, {})), Box({3}, {1}));
  EXPECT_EQ(tight_box(of_d0("").slice({0}, {5})), Box());
  EXPECT_EQ(tight_box(of_d0("d0 mod 8 - d0 mod 4, d0 ceildiv 4").slice({-huge}, {huge})),
            Box({0, -huge / 4}, {5, huge / 4 + 1}));
  EXPECT_EQ(tight_box(of_d0("d0").slice({INT64_MAX}, {1})), Box({INT64_MAX}, {1}));
  EXPECT_EQ(
      tight_box(of_d0("d0 floordiv 0x10000000000 floordiv 0x10000000000").slice({-5}, {huge})),
      Box({-1}, {2}));
}

TEST(AffineMap, FindsTheExtremesOfAScatteredMod) {
  constexpr std::int64_t count = 1'000'000;
  Point values;
  for (std::int64_t x = 0; x < count; ++x) values.push_back((x * 48271123 + 11) % 2147483647);
  const auto [least, greatest] = std::ranges::minmax(values);
  EXPECT_EQ(tight_box(of_d0("(d0 * 48271123 + 11) mod 2147483647").slice({0}, {count})),
            Box({least}, {greatest - least + 1}));
}

TEST(AffineMap, CutsARollAtItsWraps) {
  const auto pieces = of_d0("(d0 + 5) mod 7").pieces({0}, {4});
  ASSERT_EQ(pieces.size(), 2);
  EXPECT_EQ(tight_box(pieces[0]), Box({5}, {2}));
  EXPECT_EQ(tight_box(pieces[1]), Box({0}, {2}));
  EXPECT_EQ(Box(pieces[1].tile_offsets, pieces[1].tile_sizes), Box({2}, {2}));
  EXPECT_EQ(pieces[1].map, of_d0("d0"));
  EXPECT_EQ(of_d0("(d0 + 5) mod 7").pieces({0}, {7}).size(), 1);
  EXPECT_EQ(of_d0("d0 floordiv 8, d0 mod 8").pieces({6}, {20}).size(), 3);

  const auto both = AffineMap::parse("(i, j)[n] -> ((i - 1) mod n, (j - 9) mod n)", {{"n", huge}});
  EXPECT_EQ(both.pieces({0, 0}, {huge / 2, 10}).size(), 4);
  EXPECT_EQ(both.pieces({0, 0}, {huge / 2, 10}, 3).size(), 3);
}

TEST(AffineMap, RefusesBadTiles) {
  const auto map = of_d0("d0, d0 * 4");
  EXPECT_REFUSED(ShapeError, map.slice({0, 0}, {1}), "slice", "1 dimension", "(0, 0)");
  EXPECT_REFUSED(ShapeError, map({}), "point ()");
  EXPECT_REFUSED(ValueError, map.simplify({-1}), "simplify", "negative");
  EXPECT_REFUSED(ValueError, map.pieces({0}, {1}, 0), "1 to 64, not 0");
  EXPECT_REFUSED(OverflowError, map({huge}), "result 1");
  EXPECT_REFUSED(OverflowError, map.slice({0}, {huge}), "slice", "result 1");
  EXPECT_REFUSED(OverflowError, map.monotonicity({INT64_MAX}, {2}), "dimension 0");
  EXPECT_REFUSED(OverflowError, of_d0("d0 * 2").slice({-huge / 2}, {huge + 1}), "result 0");
}

}  // namespace
}  // namespace tilery
