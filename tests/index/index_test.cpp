#include <gtest/gtest.h>

#include "core/checked.h"
#include "index/range.h"
#include "index/simplify.h"
#include "index/slope.h"
#include "support/random_expr.h"

namespace tilery::index {
namespace {

using test::all_points;

constexpr unsigned seeds = 4000;

Expr d(Var var) { return Expr::variable(var); }

/// The largest absolute value of any term, or of any sum of terms, at `point`.
std::int64_t largest_intermediate(const Expr& expr, std::span<const std::int64_t> point) {
  std::int64_t above = std::max<std::int64_t>(expr.constant(), 0);
  std::int64_t below = std::min<std::int64_t>(expr.constant(), 0);
  std::int64_t inner = 0;
  for (const Term& term : expr.terms()) {
    const auto value = evaluate(Expr(term), point);
    (value > 0 ? above : below) += value;
    inner = std::max(inner, largest_intermediate(term.atom->operand, point));
  }
  return std::max({above, -below, inner});
}

bool divides_no_negative(const Expr& expr, const Extents& extents) {
  return std::ranges::all_of(expr.terms(), [&](const Term& term) {
    const Atom& atom = *term.atom;
    return (atom.kind == Atom::Kind::clamp || range(atom.operand, extents).min >= 0) &&
           divides_no_negative(atom.operand, extents);
  });
}

TEST(IndexArithmetic, ChainedTransposesOfReshapesDoNotOverflow) {
  for (const std::int64_t size : {std::int64_t{5040}, std::int64_t{5040} << 28}) {
    const Extents extents{size};
    Expr position = d(0);
    std::int64_t expected = size / 3 + 1;
    for (const std::int64_t rows : {7, 630, 11, 840, 9, 1008, 720, 13, 560}) {
      const std::int64_t columns = size / rows;
      position = compose(mod(d(0), rows) * columns + floor_div(d(0), rows), {position}, extents);
      expected = expected % rows * columns + expected / rows;
      EXPECT_EQ(evaluate(position, std::array{size / 3 + 1}), expected);
    }
  }
}

TEST(IndexArithmetic, DivisionsRoundAsInMlir) {
  EXPECT_EQ(tilery::floor_div(-7, 3), -3);
  EXPECT_EQ(ceil_div(-7, 3), -2);
  EXPECT_EQ(floor_mod(-7, 3), 2);
  EXPECT_EQ(ceil_div(INT64_MAX, 2), std::int64_t{1} << 62);
}

TEST(IndexArithmetic, OverflowThrows) {
  EXPECT_THROW(d(0) * INT64_MAX * 2, OverflowError);
  EXPECT_THROW(range(d(0) * (INT64_MAX / 2), {4}), OverflowError);
}

TEST(IndexExpr, PrintsAsMlir) {
  EXPECT_EQ(to_string(d(0) * 8 - d(2) + mod(d(1) + 3, 8) - floor_div(d(1), 2) * 3 - 1),
            "d0 * 8 - d2 - (d1 floordiv 2) * 3 + (d1 + 3) mod 8 - 1");
}

TEST(IndexRange, HoldsEveryValueAndIsExactWhenAffine) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    test::ExprGenerator random(seed);
    const Extents extents = random.extents();
    const auto [expr, value] = random.expr(4);
    Range seen{INT64_MAX, INT64_MIN};
    for (const auto& point : all_points(extents)) {
      seen = {std::min(seen.min, value(point)), std::max(seen.max, value(point))};
      ASSERT_LE(largest_intermediate(expr, point), magnitude(expr, extents)) << to_string(expr);
    }
    const Range bounds = range(expr, extents);
    ASSERT_TRUE(bounds.min <= seen.min && seen.max <= bounds.max) << to_string(expr);
    ASSERT_TRUE(!expr.is_affine() || bounds == seen) << to_string(expr);
  }
}

TEST(IndexSimplify, KeepsEveryValue) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    test::ExprGenerator random(seed);
    const Extents extents = random.extents();
    const auto [expr, value] = random.expr(5);
    const Expr simple = simplify(expr, extents);
    ASSERT_TRUE(divides_no_negative(simple, extents)) << to_string(simple);
    for (const auto& point : all_points(extents)) {
      ASSERT_EQ(evaluate(simple, point), value(point))
          << to_string(expr) << " became " << to_string(simple);
    }
  }
}

TEST(IndexSimplify, UndoesTheSplittingOfAPosition) {
  for (const auto& sizes : all_points({5, 5, 5})) {
    const auto [a, b, c] = std::array{sizes[0] + 1, sizes[1] + 1, sizes[2] + 2};
    const Expr flat = d(0);
    const Expr joined =
        floor_div(flat, b * c) * (b * c) + mod(floor_div(flat, c), b) * c + mod(flat, c);
    EXPECT_EQ(to_string(simplify(joined, {a * b * c})), "d0");
  }
}

TEST(IndexSimplify, KeepsLanesOutOfAlignedDivisions) {
  const Extents extents{100};
  EXPECT_EQ(to_string(simplify(mod(d(0) * 4 + 3, 20), extents)), "(d0 mod 5) * 4 + 3");
  EXPECT_EQ(to_string(simplify(floor_div(d(0) * 4 + 3, 20), extents)), "d0 floordiv 5");
  EXPECT_EQ(to_string(simplify(mod(mod(d(0) + 7, 100) - 7, 100), extents)), "d0");
}

TEST(IndexSlope, HoldsWhereItsConditionsDo) {
  constexpr std::int64_t length = 3;
  int runs_checked = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    test::ExprGenerator random(seed);
    const Extents extents{random.between(length, 20), 3, 2};
    const Expr expr = simplify(random.expr(3).expr, extents);
    const auto [step, conditions] = slope(expr, 0, length, extents);
    for (auto point : all_points({extents[0] - length + 1, 3, 2})) {
      const auto fails = [&](const Expr& condition) { return evaluate(condition, point) < 0; };
      if (std::ranges::any_of(conditions, fails)) continue;
      runs_checked += conditions.empty() ? 0 : 1;
      const auto first = evaluate(expr, point);
      for (std::int64_t i = 1; i < length; ++i) {
        ++point[0];
        ASSERT_EQ(evaluate(expr, point), first + i * step) << to_string(expr);
      }
    }
  }
  EXPECT_GT(runs_checked, 10000);
}

}  // namespace
}  // namespace tilery::index
