#include <gmock/gmock.h>

#include <numeric>

#include "support/devices.h"
#include "tilery/tilery.h"

// Views and slices that other libraries got wrong.
namespace tilery::test {
namespace {

using testing::ElementsAre;

using ViewCases = OnDevice;
TILERY_ON_EACH_DEVICE(ViewCases);

constexpr Slice reversed{.step = -1};

TEST_P(ViewCases, DivisionRoundsDown) {
  EXPECT_THAT(floor_divide(put({-7, 7, -1}), put({2, -2, 2})).to_vector<int>(),
              ElementsAre(-4, -4, -1));
  EXPECT_EQ(floor_divide(put<std::int8_t>({120}), put<std::int8_t>({-27})).item<int>(), -5);
  EXPECT_EQ(floor_divide(put<std::int8_t>({120}), -27).item<int>(), -5);
}

TEST_P(ViewCases, AssigningThroughAReversedSlice) {
  Tensor b = zeros({6}, as(float64));
  b[reversed] = 2 * arange(6, as(int64))[reversed];
  EXPECT_THAT(b.to_vector<double>(), ElementsAre(0, 2, 4, 6, 8, 10));
}

TEST_P(ViewCases, SummingUnderAReversedAxis) {
  std::vector<int> values(32768);
  std::iota(values.begin(), values.end(), 1);
  const auto sums =
      sum(put(values, {2, 1024, 16})[reversed], {.axes = 1}).to_vector<std::int64_t>();
  for (int column = 0; column < 16; ++column) {
    EXPECT_EQ(sums[column], 25158656 + 1024 * column);
    EXPECT_EQ(sums[16 + column], 8381440 + 1024 * column);
  }
}

TEST_P(ViewCases, TransposedFlattenedRepeatedAndFlipped) {
  const Tensor flat = reshape(matrix_transpose(put({1, 2, 3, 4}, {2, 2})), {-1});
  EXPECT_THAT(flip(repeat(flat, 2)).to_vector<int>(), ElementsAre(4, 4, 2, 2, 3, 3, 1, 1));
}

TEST_P(ViewCases, PaddingComesAfterTheFunction) {
  EXPECT_THAT(pad(exp(put({0.0F, 0.0F})), {{1, 2}}).to_vector<float>(), ElementsAre(0, 1, 1, 0, 0));
}

TEST_P(ViewCases, ReflectingPastTheFarEnd) {
  EXPECT_EQ(pad(put({1, 2, 3}), {{1, 8}}, {.mode = PadMode::reflect}).to_vector<int>(),
            (std::vector{2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3}));
}

TEST_P(ViewCases, RollingAnEmptyAxis) {
  const Tensor rolled = roll(put(std::vector<int>{}, {3, 0}), 2, 1);
  EXPECT_EQ(rolled.shape(), (Shape{3, 0}));
  EXPECT_TRUE(rolled.to_vector<int>().empty());
}

}  // namespace
}  // namespace tilery::test
