#include "index/unfold.h"

#include <gtest/gtest.h>

#include "index/simplify.h"
#include "support/random_expr.h"

namespace tilery::index {
namespace {

Nest nest_of(const Extents& extents, Map exprs) {
  for (Expr& expr : exprs) expr = simplify(expr, extents);
  return {extents, {0, 1, 2}, std::move(exprs), identity_map(3)};
}

TEST(Unfold, KeepsEveryValueAtItsCoordinates) {
  test::ExprGenerator random(5);
  int unfolded = 0;
  for (int round = 0; round < 2000; ++round) {
    const Extents extents = random.extents();
    const std::vector exprs{random.expr(4), random.expr(2)};
    const auto nest = unfold(nest_of(extents, {exprs[0].expr, exprs[1].expr}));
    if (!nest) continue;
    ++unfolded;
    for (const auto& point : test::all_points(extents)) {
      std::vector<std::int64_t> moved(nest->extents.size());
      for (const Var var : nest->loops) {
        moved[var] = evaluate(nest->coordinates[var], point);
        ASSERT_TRUE(moved[var] >= 0 && moved[var] < nest->extents[var]) << to_string(exprs[0].expr);
      }
      for (std::size_t i = 0; i < exprs.size(); ++i) {
        ASSERT_EQ(std::int64_t{evaluate(nest->exprs[i], moved)}, exprs[i].value(point))
            << to_string(exprs[i].expr);
      }
    }
  }
  EXPECT_GT(unfolded, 100);
}

TEST(Unfold, TurnsAReshapedPermutationIntoAPlainOne) {
  const Extents extents{13, 3, 9};
  // The axes of a 7 x 5 x 11 array are reversed, and it is read from its fourth element on.
  const Expr flat = row_major_position(std::vector{0, 1, 2}, extents) + 3;
  const Expr address = mod(flat, 7) * 55 + mod(floor_div(flat, 7), 5) * 11 + floor_div(flat, 35);
  const Nest nest = unfold(nest_of(extents, {address})).value();
  EXPECT_TRUE(nest.exprs[0].is_affine());
  EXPECT_EQ(std::int64_t{point_count(nest.loops, nest.extents)}, 7 * 5 * 11);
  const Expr position = substitute(row_major_position(nest.loops, nest.extents), nest.coordinates);
  EXPECT_EQ(to_string(simplify(position, extents)), to_string(flat));
}

}  // namespace
}  // namespace tilery::index
