#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "support/devices.h"
#include "support/errors.h"
#include "support/thread_count.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;

class Evaluation : public OnDevice {
 protected:
  static Tensor noise(const Shape& shape) {
    std::mt19937 random(3);
    std::vector<float> values(zeros(shape).size());
    for (float& value : values) value = std::normal_distribution<float>()(random);
    return put(values, shape);
  }

  static std::int64_t launches_for(const std::vector<Tensor>& tensors) {
    const std::int64_t before = stats().launches;
    eval(tensors);
    return stats().launches - before;
  }
};
TILERY_ON_EACH_DEVICE(Evaluation);

TEST_P(Evaluation, IsLazyAndHappensOnce) {
  const Tensor x = put({1, 2, 3});
  const std::int64_t before = stats().launches;
  const Tensor y = x * x + 1;
  EXPECT_THAT(explain(y), testing::HasSubstr("kernel"));
  EXPECT_GT(explain(y, {.code = true}).size(), explain(y).size());
  EXPECT_EQ(stats().launches, before);
  EXPECT_EQ(launches_for({y, y}), 1);
  EXPECT_THAT(y.to_vector<int>(), ElementsAre(2, 5, 10));
  EXPECT_EQ(stats().launches, before + 1);
}

TEST_P(Evaluation, AWarmCallNeitherPlansNorCompiles) {
  const auto run = [](float a, float scale) { return sum(put({a, a, a}) * scale).item<float>(); };
  EXPECT_EQ(run(1, 2), 6);
  const Stats before = stats();
  EXPECT_EQ(run(5, 7), 105);
  EXPECT_EQ(stats().plans, before.plans);
  EXPECT_EQ(stats().plan_hits, before.plan_hits + 1);
  EXPECT_EQ(stats().compiles + stats().disk_hits, before.compiles + before.disk_hits);
}

TEST_P(Evaluation, SoftmaxIsOneKernel) {
  const Tensor x = noise({512, 300});
  const Tensor e = exp(x - max(x, {.axes = 1, .keepdims = true}));
  const Tensor softmax = e / sum(e, {.axes = 1, .keepdims = true});
  EXPECT_EQ(launches_for({softmax}), 1);
  const auto in = x.to_vector<float>();
  const auto out = softmax.to_vector<float>();
  for (std::size_t row = 0; row < in.size(); row += 300) {
    double total = 0;
    for (int i = 0; i < 300; ++i) total += std::exp(double{in[row + i]});
    for (int i = 0; i < 300; ++i)
      ASSERT_NEAR(out[row + i] * total / std::exp(in[row + i]), 1, 1e-5);
  }
}

TEST_P(Evaluation, ReductionsOfOneInputShareAPass) {
  const Tensor x = noise({700, 900});
  for (const Axes& axes : {Axes{}, Axes{0}, Axes{1}}) {
    const std::int64_t alone = launches_for({max(x, {.axes = axes})});
    EXPECT_LE(alone, 3);  // Whole blocks, the last one, and their merge.
    // Larger states make for longer blocks, which may leave no last one.
    const std::int64_t most = alone == 1 ? 1 : 3;
    EXPECT_LE(launches_for({min(x, {.axes = axes}), max(x, {.axes = axes})}), most);
    EXPECT_LE(launches_for({mean(x, {.axes = axes}), var(x, {.axes = axes})}), most);
    EXPECT_EQ(launches_for({sqrt(sum(x * x, {.axes = axes})) + 1}), alone);
  }
}

TEST_P(Evaluation, NeverStoresAnExpandingIntermediate) {
  const Tensor points = noise({4000, 1, 16});
  const Tensor centres = points[{Slice{0, 64}, 0}];
  const std::int64_t before = stats().bytes_in_use;
  reset_peak_bytes();
  const Tensor nearest = argmin(sum(square(points - centres), {.axes = 2}), {.axes = 1});
  eval(nearest);
  EXPECT_LT(stats().peak_bytes - before, 4000 * 64);
  EXPECT_EQ((nearest[Slice{0, 64}]).to_vector<int>(), arange(64).to_vector<int>());
}

TEST_P(Evaluation, ALoopThatReadsFromEachStepDoesNotRedoTheEarlierOnes) {
  constexpr std::int64_t n = 100'000;
  for (Tensor x : {zeros({n}, as(int32)), put(std::vector<int>(n))}) {
    const std::int64_t before = stats().plans;
    for (int step = 1; step <= 100; ++step) {
      const Tensor next = roll(x, 1) + 1;
      ASSERT_EQ(max(next + x).item<int>(), 2 * step - 1);
      x = next;
    }
    EXPECT_LT(stats().plans - before, 20);
  }
}

TEST_P(Evaluation, ReadingOneExpressionAgainAndAgainStoresNothing) {
  const Tensor y = put(std::vector<int>(100'000, 1)) * 2;
  const std::int64_t before = stats().bytes_in_use;
  for (int i = 0; i < 10; ++i) EXPECT_EQ(max(y + i).item<int>(), 2 + i);
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST_P(Evaluation, ARunningTotalLetsGoOfLargeDroppedInputs) {
  constexpr std::int64_t n = 80 << 20;
  const std::int64_t before = stats().bytes_in_use;
  reset_peak_bytes();
  Tensor total = zeros({}, as(uint8));
  for (int i = 0; i < 10; ++i) {
    const Tensor frame = full({n}, i, as(uint8));
    eval(frame);
    total = total + max(frame);
  }
  EXPECT_EQ(total.item<int>(), 45);
  EXPECT_LT(stats().peak_bytes - before, 6 * n);
}

TEST_P(Evaluation, ReductionsKeepTheirBitsForAnyThreadCount) {
  for (const Shape& shape : {Shape{3, 200'003}, {200'003, 3}, {701, 907}}) {
    const Tensor x = noise(shape);
    const auto results = [&](int threads) {
      const ScopedThreadCount scope(threads);
      std::vector<std::vector<float>> all;
      for (const Axes& axes : {Axes{}, Axes{0}, Axes{1}}) {
        all.push_back(sum(x, {.axes = axes}).to_vector<float>());
        all.push_back(var(x, {.axes = axes}).to_vector<float>());
      }
      return all;
    };
    const auto alone = results(1);
    for (const int threads : {2, 7}) EXPECT_TRUE(results(threads) == alone) << to_string(shape);
  }
}

TEST_P(Evaluation, ErrorStaysWithinTheRootOfTheLengthAlongEachAxis) {
  constexpr std::int64_t n = 1 << 20;
  // Equal terms round the same way each time, which is the worst case for a running sum.
  const Tensor tenths = put(std::vector<float>(6 * n, 0.1F));
  const std::vector<std::pair<Shape, Axes>> cases{
      {{6, n}, 1}, {{n, 6}, 0}, {{2, n, 3}, 1}, {{1024, 6, 1024}, {0, 2}}, {{n / 2, 6, 2}, {0, 2}}};
  for (const auto& [shape, axes] : cases) {
    for (const float total : sum(reshape(tenths, shape), {.axes = axes}).to_vector<float>()) {
      EXPECT_NEAR(total / (double{0.1F} * n), 1, std::sqrt(n) * 0x1p-23) << to_string(shape);
    }
  }
}

TEST_P(Evaluation, MovesViewsBetweenDevices) {
  const Tensor x = asarray({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor there = flip(permute_dims(x)).to(device());
  EXPECT_EQ(there.device(), device());
  const Tensor back = (there + 1)[Slice{.step = 2}].to(Device::cpu());
  const auto* values = static_cast<const int*>(back.data());
  EXPECT_THAT(std::vector(values, values + 4), ElementsAre(7, 4, 5, 2));
}

TEST_P(Evaluation, GoesOnAfterAFailure) {
  const Tensor x = put({1, 2});
  EXPECT_REFUSED(ShapeError, x.item<int>(), "item", "(2,)");
  EXPECT_REFUSED(ShapeError, x + put({1, 2, 3}), "add", "(2,)", "(3,)");
  const Tensor vast = broadcast_to(x, {1LL << 47, 2}) + 1;
  EXPECT_REFUSED(MemoryError, eval(vast), "1125899906842624");
  EXPECT_THAT(vast[-1].to_vector<int>(), ElementsAre(2, 3));
}

TEST(Devices, AMissingGpuIsRefusedWithItsReason) {
  const Device absent = Device::cuda(63);
  EXPECT_FALSE(is_available(absent));
  EXPECT_REFUSED(DeviceError, asarray({1}).to(absent), describe(absent));
}

}  // namespace
}  // namespace tilery::test
