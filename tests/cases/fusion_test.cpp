#include <gmock/gmock.h>

#include <cmath>

#include "support/devices.h"
#include "tilery/tilery.h"

// Fusion and compilation that other libraries got wrong.
namespace tilery::test {
namespace {

using testing::ElementsAre;

using FusionCases = OnDevice;
TILERY_ON_EACH_DEVICE(FusionCases);

TEST_P(FusionCases, SizesAndScalarsDoNotRecompile) {
  const Stats before = stats();
  for (int n = 1; n <= 1000; ++n) {
    ASSERT_EQ(sum(ones({n}, as(float64)) * n).item<double>(), n * n);
  }
  EXPECT_LE(stats().compiles + stats().disk_hits, before.compiles + before.disk_hits + 12);
}

TEST_P(FusionCases, SharedValuesAreNotExpanded) {
  Tensor doubled = put({1.0});
  for (int i = 0; i < 60; ++i) doubled = doubled + doubled;
  Tensor pascal = ones({41}, as(float64));
  Tensor stored_pascal = put(std::vector<double>(41, 1));
  for (int i = 0; i < 40; ++i) {
    pascal = pascal[Slice{1}] + pascal[Slice{.stop = -1}];
    stored_pascal = stored_pascal[Slice{1}] + stored_pascal[Slice{.stop = -1}];
  }
  eval(doubled, pascal);
  EXPECT_EQ(doubled.item<double>(), 0x1p60);
  EXPECT_THAT(pascal.to_vector<double>(), ElementsAre(0x1p40));
  EXPECT_THAT(stored_pascal.to_vector<double>(), ElementsAre(0x1p40));
}

TEST_P(FusionCases, ALongChainNeedsNoDeepStack) {
  const auto chain = [] {
    Tensor x = put({0.0});
    for (int i = 0; i < 100'000; ++i) x = x + 1;
    return x;
  };
  const std::int64_t before = stats().bytes_in_use;
  chain();
  EXPECT_EQ(stats().bytes_in_use, before);
  EXPECT_EQ(chain().item<double>(), 100'000);
}

TEST_P(FusionCases, SixHundredInputs) {
  Tensor total = zeros({2}, as(int32));
  for (int i = 1; i <= 600; ++i) total = total + put({i, -1});
  EXPECT_THAT(total.to_vector<int>(), ElementsAre(600 * 601 / 2, -600));
}

TEST_P(FusionCases, UpdatesReadTheOldValues) {
  Tensor x = put({1, 2, 3, 4}, {2, 2});
  x += matrix_transpose(x);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(2, 5, 5, 8));

  Tensor d = put(std::vector<float>(20'000, 1));
  d[Slice{1}] += d[Slice{.stop = -1}];
  std::vector<float> expected(20'000, 2);
  expected[0] = 1;
  EXPECT_EQ(d.to_vector<float>(), expected);
}

TEST_P(FusionCases, APendingExpressionKeepsItsInput) {
  Tensor x = put({1, 2});
  const Tensor r = x + 10;
  x[Slice{.stop = 1}] = 9;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(9, 2));
  EXPECT_THAT(r.to_vector<int>(), ElementsAre(11, 12));
}

TEST_P(FusionCases, ProductsAreRoundedBeforeTheyAreSubtracted) {
  const auto input = [](float value) { return put(std::vector<float>(37, value)); };
  const Tensor difference = input(2396747) * input(7) - input(2396747) * input(7);
  EXPECT_EQ(difference.to_vector<float>(), std::vector<float>(37, 0));
}

TEST_P(FusionCases, NoAlgebraChangesASpecialValue) {
  EXPECT_TRUE(std::isnan((1 + put({NAN}) * 0).item<float>()));
  EXPECT_EQ((1 / (ceil(put({-0.5F})) + 0)).item<float>(), INFINITY);
}

TEST_P(FusionCases, ConstantsKeepEveryBit) {
  constexpr auto third = static_cast<float>(1.0 / 3);
  const Tensor x = put({1.0F, 7.0F, -1e30F});
  EXPECT_THAT((x * (1.0 / 3)).to_vector<float>(), ElementsAre(third, 7 * third, -1e30F * third));
  EXPECT_THAT(where(x > 0, x, NAN).to_vector<float>(), ElementsAre(1, 7, testing::IsNan()));
}

}  // namespace
}  // namespace tilery::test
