#include <gmock/gmock.h>

#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;

using Assignment = OnDevice;
TILERY_ON_EACH_DEVICE(Assignment);

TEST_P(Assignment, ChangesOnlyTheHandleThatItNames) {
  Tensor x = put({1, 2, 3, 4}, {2, 2});
  const Tensor copy = x;
  const Tensor column = x[{ellipsis, 0}];
  auto row = x[0];
  x[{0, 0}] = 9;
  row[1] = 8;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(9, 2, 3, 4));
  EXPECT_THAT(copy.to_vector<int>(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(column.to_vector<int>(), ElementsAre(1, 3));
  EXPECT_THAT(row.to_vector<int>(), ElementsAre(1, 8));
  row = put({5, 6});
  row += 1;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(9, 2, 3, 4));
}

TEST_P(Assignment, BroadcastsAndCastsTheValue) {
  Tensor x = zeros({2, 3}, as(int16));
  x[{ellipsis, Slice{.step = -2}}] = put({1.9, 2.9}, {1, 1, 2});
  x[{1, newaxis, 1}] = true;
  x[Slice{5}] = 7;
  EXPECT_EQ(x.dtype(), int16);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(2, 0, 1, 2, 1, 1));
}

TEST_P(Assignment, ToABroadcastChangesOneElement) {
  Tensor x = broadcast_to(put({1, 2}), {2, 2});
  x[{0, 0}] = 9;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(9, 2, 1, 2));
}

TEST_P(Assignment, ReadsAllOfTheValueFirst) {
  constexpr int n = 100'001;
  Tensor x = put(arange(n).to_vector<int>());
  x[Slice{}] = x[Slice{.step = -1}];
  x[Slice{1, n / 3}] = x[Slice{0, n / 3 - 1}];
  const auto values = x.to_vector<int>();
  for (int i = 0; i < n; ++i) ASSERT_EQ(values[i], n - 1 - i + (i > 0 && i < n / 3)) << i;
}

TEST_P(Assignment, ReusesABufferThatNobodyElseHolds) {
  Tensor x = put(std::vector<float>(1 << 16, 1));
  const void* place = x.data();
  const std::int64_t before = stats().bytes_in_use;
  reset_peak_bytes();
  x[Slice{0, 100}] = 2;
  x[Slice{50, 200}] *= 3;
  for (int i = 200; i < 300; ++i) x[i] = x[i - 1] + 1;
  EXPECT_EQ(x.data(), place);
  EXPECT_LT(stats().peak_bytes - before, 1 << 12);
  EXPECT_THAT((x[Slice{0, 301, 75}]).to_vector<float>(), ElementsAre(2, 6, 3, 29, 1));
}

TEST_P(Assignment, CompoundFormsKeepTheDtype) {
  Tensor x = put<std::int8_t>({6, 6, 6, 6, 6, 6, 6, 6, 6});
  x[0] += put<std::int64_t>({1}, {});
  x[1] -= 1;
  x[2] *= 2;
  x[3] %= 4;
  x[4] &= 3;
  x[5] |= 3;
  x[6] ^= 3;
  x[7] <<= 2;
  x[8] >>= 1;
  x += put({100});
  EXPECT_EQ(x.dtype(), int8);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(107, 105, 112, 102, 102, 107, 105, 124, 103));
}

TEST_P(Assignment, ARefusalLeavesTheTargetAsItWas) {
  Tensor x = put<std::uint8_t>({1, 2, 3});
  EXPECT_REFUSED(ShapeError, x[Slice{1}] = put({1, 2, 3}), "(3,)", "(2,)");
  EXPECT_REFUSED(IndexError, x[3] = 0, "3", "(3,)");
  EXPECT_REFUSED(OverflowError, x[0] = -1, "-1", "uint8");
  EXPECT_REFUSED(ShapeError, x += ones({2, 3}, as(uint8)), "(2, 3)", "(3,)");
  EXPECT_REFUSED(TypeError, x /= 2, "uint8");
  EXPECT_REFUSED(TypeError, x[0] += 0.5, "uint8");
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace tilery::test
