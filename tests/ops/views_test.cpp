#include <gmock/gmock.h>

#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

// Defaults, negative axes, limits and errors. tests/cases has the views in random chains.
namespace tilery::test {
namespace {

using Ints = std::vector<int>;

class Views : public OnDevice {
 protected:
  static Tensor grid() { return put({0, 1, 2, 3, 4, 5}, {2, 3}); }
  static Ints ints(const Tensor& x) { return x.to_vector<int>(); }
};
TILERY_ON_EACH_DEVICE(Views);

TEST_P(Views, CopyNothingUntilTheyAreRead) {
  const Tensor x = grid();
  const Stats before = stats();
  const Tensor y = pad(tile(roll(flip(permute_dims(x)), 1), {1000, 1000}), {{2, 2}});
  EXPECT_EQ(stats().launches, before.launches);
  EXPECT_EQ(stats().bytes_in_use, before.bytes_in_use);
  reset_peak_bytes();
  EXPECT_EQ(sum(y).item<int>(), 15'000'000);
  EXPECT_LT(stats().peak_bytes - before.bytes_in_use, y.size() * 4 / 10);
}

TEST_P(Views, WithoutAxesActOnAllOrOnTheFlatTensor) {
  EXPECT_EQ(ints(permute_dims(grid())), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(ints(flip(grid())), (Ints{5, 4, 3, 2, 1, 0}));
  EXPECT_EQ(ints(roll(grid(), 2)), (Ints{4, 5, 0, 1, 2, 3}));
  EXPECT_EQ(repeat(grid(), 2).shape(), Shape{12});
  EXPECT_EQ(ints(concat({grid(), put({9})}, std::nullopt)), (Ints{0, 1, 2, 3, 4, 5, 9}));
  EXPECT_EQ(squeeze(reshape(grid(), {1, -1, 1, 2})).shape(), (Shape{3, 2}));
  EXPECT_EQ(ints(sliding_window_view(grid(), {2, 2})), (Ints{0, 1, 3, 4, 1, 2, 4, 5}));
}

TEST_P(Views, CountNegativeAxesFromTheEnd) {
  const Tensor cube = reshape(arange(24, as(int32)), {2, 3, 4});
  EXPECT_EQ(expand_dims(cube, -1).shape(), (Shape{2, 3, 4, 1}));
  EXPECT_EQ(stack({cube, cube}, -2).shape(), (Shape{2, 3, 2, 4}));
  EXPECT_EQ(moveaxis(cube, {0, -1}, {-1, 1}).shape(), (Shape{3, 4, 2}));
  EXPECT_EQ(ints(moveaxis(cube, -1, 0)[{1, 1}]), (Ints{13, 17, 21}));
  EXPECT_EQ(ints(diagonal(cube, {.offset = 2})), (Ints{2, 7, 14, 19}));
  EXPECT_EQ(ints(roll(grid(), {1, -1}, {0, -1})), (Ints{4, 5, 3, 1, 2, 0}));
  EXPECT_EQ(ints(unstack(grid(), -1).at(2)), (Ints{2, 5}));
}

TEST_P(Views, JoinAndBroadcastAcrossRanksAndDtypes) {
  EXPECT_EQ(tile(grid(), {2, 1, 2}).shape(), (Shape{2, 2, 6}));
  const auto both = broadcast_arrays({put({1, 2}, {2, 1}), put({7.0, 8.0, 9.0})});
  EXPECT_EQ(ints(both.at(0)), (Ints{1, 1, 1, 2, 2, 2}));
  EXPECT_EQ(both.at(1).shape(), (Shape{2, 3}));
  EXPECT_EQ(concat({put({1}), put({0.5})}).to_vector<double>(), (std::vector{1, 0.5}));
}

TEST_P(Views, JoinMoreTensorsThanAKernelTakes) {
  std::vector<Tensor> parts;
  Ints expected;
  for (int i = 0; i < 700; ++i) {
    parts.push_back(put({i, -i}));
    expected.insert(expected.end(), {i, -i});
  }
  EXPECT_EQ(ints(stack(parts)), expected);
}

TEST_P(Views, TakeExtremeBoundsStepsAndShifts) {
  const Tensor x = put({0, 1, 2, 3, 4});
  EXPECT_EQ(ints(x[Slice{INT64_MIN, INT64_MAX}]), (Ints{0, 1, 2, 3, 4}));
  EXPECT_EQ(ints(x[Slice{INT64_MAX, INT64_MIN, -2}]), (Ints{4, 2, 0}));
  EXPECT_EQ(ints(x[Slice{1, {}, INT64_MAX}]), Ints{1});
  EXPECT_EQ(ints(x[Slice{.step = INT64_MIN}]), Ints{4});
  EXPECT_EQ(ints(roll(x, INT64_MAX)), (Ints{3, 4, 0, 1, 2}));
  EXPECT_EQ(ints(roll(x, INT64_MIN)), (Ints{3, 4, 0, 1, 2}));
  EXPECT_EQ(diagonal(grid(), {.offset = INT64_MIN}).shape(), Shape{0});
  EXPECT_EQ(ints(tile(x, {1LL << 60})[Slice{-3}]), (Ints{2, 3, 4}));
  EXPECT_EQ(ints(repeat(x, 1LL << 60)[Slice{.step = 1LL << 61}]), (Ints{0, 2, 4}));
}

TEST_P(Views, ReachRank32) {
  constexpr int bits = 12;
  Shape shape(max_rank, 1);
  for (int i = 0; i < bits; ++i) shape[2 * i + 1] = 2;
  const Tensor x = reshape(put(ints(arange(1 << bits))), shape);
  const Ints bit_reversed = ints(permute_dims(x) + 1);
  for (int i = 0; i < 1 << bits; ++i) {
    int expected = 0;
    for (int bit = 0; bit < bits; ++bit) expected = 2 * expected + (i >> bit & 1);
    ASSERT_EQ(bit_reversed[i], expected + 1);
  }
  EXPECT_EQ(ints(sum(x, {.axes = {1, 31}})).at(5), 5 + (5 + 2048));
  EXPECT_REFUSED(ShapeError, expand_dims(x), "33", "32");
  EXPECT_REFUSED(ShapeError, x[newaxis], "33", "32");
  EXPECT_REFUSED(ShapeError, stack({x, x}), "33", "32");
}

TEST_P(Views, WorkOnEmptyTensorsAndScalars) {
  const Tensor none = grid()[Slice{2}];
  EXPECT_EQ(ints(concat({none, grid(), none})), ints(grid()));
  EXPECT_EQ(ints(pad(none, {{1, 0}, {0, 0}}, {.value = 7})), Ints(3, 7));
  EXPECT_EQ(ints(sum(flip(tile(none, {2, 2})), {.axes = 0})), Ints(6, 0));
  const Tensor five = grid()[{1, -1}];
  EXPECT_EQ(five.ndim(), 0);
  EXPECT_EQ(ints(tile(roll(flip(five[ellipsis]), 3), {2})), (Ints{5, 5}));
}

TEST_P(Views, RefuseBadIndices) {
  const Tensor x = grid();
  EXPECT_REFUSED(IndexError, x[-3], "-3", "(2, 3)");
  EXPECT_REFUSED(IndexError, x[UINT64_MAX], "(2, 3)");
  EXPECT_REFUSED(IndexError, (x[{0, 0, 0}]), "too many", "(2, 3)");
  EXPECT_REFUSED(IndexError, (x[{ellipsis, ellipsis}]), "ellipsis");
  EXPECT_REFUSED(ValueError, x[Slice{.step = 0}], "step");
  EXPECT_REFUSED(IndexError, flip(x, 2), "flip", "axis 2");
  EXPECT_REFUSED(ValueError, permute_dims(x, {1, -1}), "permute_dims", "twice");
  EXPECT_REFUSED(ValueError, diagonal(x, {.axis1 = 1}), "diagonal");
}

TEST_P(Views, RefuseBadShapes) {
  const Tensor x = grid();
  EXPECT_REFUSED(ShapeError, reshape(x, {4, -1}), "reshape", "(2, 3)", "(4, -1)");
  EXPECT_REFUSED(ShapeError, reshape(x, {-1, -1}), "reshape", "(-1, -1)");
  EXPECT_REFUSED(ShapeError, reshape(x[Slice{2}], {0, -1}), "reshape", "(0, -1)");
  EXPECT_REFUSED(ShapeError, squeeze(x, 0), "squeeze", "(2, 3)");
  EXPECT_REFUSED(ShapeError, broadcast_to(x, {2, 1}), "broadcast_to", "(2, 3)", "(2, 1)");
  EXPECT_REFUSED(ShapeError, concat({x, permute_dims(x)}), "concat", "(2, 3)", "(3, 2)");
  EXPECT_REFUSED(ShapeError, stack({x, x[0]}), "stack", "(2, 3)", "(3,)");
  EXPECT_REFUSED(ValueError, concat({}), "concat");
  EXPECT_REFUSED(ShapeError, sliding_window_view(x, {4}, 1), "(4,)", "(2, 3)");
  EXPECT_REFUSED(ValueError, pad(x, {{-1, 0}}), "pad", "-1");
  EXPECT_REFUSED(ShapeError, pad(x[Slice{2}], {{1, 1}}, {.mode = PadMode::wrap}), "pad", "empty");
  EXPECT_REFUSED(ValueError, repeat(x, -2), "repeat", "-2");
  EXPECT_REFUSED(OverflowError, tile(x, {1LL << 40, 1LL << 40}), "tile", "64 bits");
  EXPECT_REFUSED(OverflowError, pad(x, {{INT64_MAX, 1}}), "pad", "64 bits");
}

}  // namespace
}  // namespace tilery::test
