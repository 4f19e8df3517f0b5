#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <complex>
#include <numeric>

#include "support/devices.h"
#include "support/errors.h"
#include "support/thread_count.h"
#include "tilery/tilery.h"

// Sizes and reductions that other libraries got wrong.
namespace tilery::test {
namespace {

using testing::Each;
using testing::ElementsAre;

using SizeCases = OnDevice;
TILERY_ON_EACH_DEVICE(SizeCases);

Tensor stored(const Tensor& x) {
  x.data();
  return x;
}

TEST_P(SizeCases, MeanOfALongColumnDoesNotStall) {
  const Tensor x = ones({20'000'000, 2}, as(float32));
  EXPECT_THAT(mean(x, {.axes = 0}).to_vector<float>(), ElementsAre(1, 1));
  EXPECT_THAT(mean(stored(x), {.axes = 0}).to_vector<float>(), ElementsAre(1, 1));
}

TEST_P(SizeCases, MergingKeepsTheCountOfAMean) {
  std::vector<float> values(300);
  std::iota(values.begin(), values.end(), 1);
  const Tensor x = put(values);
  for (const int threads : {1, 2, 3, 8}) {
    const ScopedThreadCount scope(threads);
    for (int n = 1; n <= 300; ++n) {
      ASSERT_EQ(mean(x[Slice{0, n}]).item<float>(), (n + 1) / 2.0) << n;
    }
  }
}

TEST_P(SizeCases, VarianceDoesNotCancel) {
  EXPECT_EQ(var(put({2281.5F, 2281.25F}), {.correction = 1}).item<float>(), 0.03125F);
}

TEST_P(SizeCases, NanWinsInEveryLaneAndInTheTail) {
  for (const int n : {4, 37, 531}) {
    for (int place = 0; place < n; ++place) {
      std::vector<float> values(n);
      for (int i = 0; i < n; ++i) values[i] = std::array{3.F, 4.F, 1.F, 5.F}[i % 4];
      values[place] = NAN;
      const Tensor x = put(values);
      const std::vector<Tensor> found{max(x), min(x), argmax(x), argmin(x)};
      eval(found);
      ASSERT_TRUE(std::isnan(found[0].item<float>()) && std::isnan(found[1].item<float>()));
      ASSERT_EQ(found[2].item<std::int64_t>(), place) << n;
      ASSERT_EQ(found[3].item<std::int64_t>(), place) << n;
    }
  }
}

TEST_P(SizeCases, ArgmaxOfTheLowestValueIsAPlace) {
  EXPECT_EQ(argmax(put<std::uint32_t>({0, 0, 0})).item<std::int64_t>(), 0);
  EXPECT_EQ(argmin(put({UINT32_MAX, UINT32_MAX})).item<std::int64_t>(), 0);
  EXPECT_EQ(argmax(put({-INFINITY, -INFINITY})).item<std::int64_t>(), 0);
}

TEST_P(SizeCases, EmptyAxes) {
  const Tensor x = put(std::vector<float>{}, {0, 2});
  EXPECT_EQ(stored(mean(x, {.axes = 1})).shape(), Shape{0});
  EXPECT_THAT(mean(x, {.axes = 0}).to_vector<float>(),
              ElementsAre(testing::IsNan(), testing::IsNan()));
  EXPECT_REFUSED(ValueError, max(x, {.axes = 0}), "max", "(0, 2)");
}

TEST_P(SizeCases, IndicesPass32Bits) {
  EXPECT_EQ(argmax(arange(1LL << 32, as(int64))).item<std::int64_t>(), 4294967295);
  const Tensor one = put<std::uint8_t>({1});
  EXPECT_EQ(sum(broadcast_to(one, {(1LL << 31) + 5})).item<std::uint64_t>(), 2147483653);
}

TEST_P(SizeCases, HalvesAccumulateInFloat32) {
  const Tensor x = stored(ones({3000, 115}, as(float16)));
  EXPECT_EQ(sum(x, {.axes = 0}).to_vector<float>(), std::vector<float>(115, 3000));
}

template <class T>
void expect_tiling(Device device) {
  for (int n = 1; n <= 33; ++n) {
    std::vector<T> values;
    for (int i = 0; i < n; ++i) values.emplace_back(i + 1, -2 * i);
    const Tensor x = asarray(values, {n}, {.device = device});
    std::vector<T> expected;
    for (int times = 1; times <= 5; ++times) {
      expected.insert(expected.end(), values.begin(), values.end());
      ASSERT_EQ(tile(x, {times}).to_vector<T>(), expected) << n << " x " << times;
    }
  }
}

TEST_P(SizeCases, ComplexTensorsTile) {
  expect_tiling<std::complex<float>>(device());
  expect_tiling<std::complex<double>>(device());
}

TEST_P(SizeCases, ALongComplexSum) {
  const Tensor x = put(std::vector<std::complex<float>>(10'000'000, {1, -0.5}));
  EXPECT_EQ(sum(x).item<std::complex<float>>(), std::complex<float>(1e7, -5e6));
}

TEST_P(SizeCases, AMinimumReadsNothingPastItsRange) {
  std::vector<int> values{1, 2, 3, 4, 5, 6, 7, 8};
  values.resize(64);
  EXPECT_EQ(min(put(values)[Slice{0, 8}]).item<int>(), 1);
}

using HugeSizeCases = OnDevice;
TILERY_ON_EACH_DEVICE(HugeSizeCases);

TEST_P(HugeSizeCases, EveryElementIsWrittenAndNonePastTheEnd) {
  constexpr std::int64_t margin = 4096;
  constexpr std::int64_t period = 251;
  for (const std::int64_t n : {(1LL << 31) - 1, 1LL << 31, (1LL << 32) + 3}) {
    const Tensor x = stored(astype(arange(n, as(int64)) % period, uint8));
    const Tensor memory = stored(zeros({n + margin}, as(uint8)));
    auto* destination = static_cast<std::uint8_t*>(const_cast<void*>(memory.data()));
    eval_into(x + 1, destination);

    const Tensor on_host = memory.to(Device::cpu());
    const auto* written = static_cast<const std::uint8_t*>(on_host.data());
    for (int i = 0; i < period; ++i) ASSERT_EQ(written[i], i + 1);
    EXPECT_TRUE(std::equal(written + period, written + n, written)) << n;
    EXPECT_THAT(std::vector(written + n, written + n + margin), Each(0)) << n;
    EXPECT_EQ((x + 1)[-1].item<int>(), (n - 1) % period + 1);
  }
}

}  // namespace
}  // namespace tilery::test
