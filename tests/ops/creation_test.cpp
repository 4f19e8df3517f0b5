#include <gmock/gmock.h>

#include <complex>
#include <list>

#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;

using Creation = OnDevice;
TILERY_ON_EACH_DEVICE(Creation);

TEST_P(Creation, ValuesDecideTheDtype) {
  const CreationOptions here{.device = device()};
  EXPECT_EQ(full({}, true, here).dtype(), bool_);
  EXPECT_EQ(full({}, 1, here).dtype(), int64);
  EXPECT_EQ(full({}, std::complex(0.F, 1.F), here).dtype(), complex128);
  EXPECT_EQ(zeros({}, here).dtype(), float64);
  EXPECT_EQ(arange(3, here).dtype(), int64);
  EXPECT_EQ(arange(0, 3, 0.5, here).dtype(), float64);
  EXPECT_EQ(Tensor().shape(), Shape{0});
}

TEST_P(Creation, FillsEveryDtype) {
  for (int i = 0; i <= static_cast<int>(complex128); ++i) {
    const Tensor x = ones({35}, as(static_cast<DType>(i)));
    EXPECT_EQ(x.to(Device::cpu()).device(), Device::cpu());
    EXPECT_EQ(x.to_vector<std::complex<double>>(), std::vector<std::complex<double>>(35, 1)) << i;
  }
}

TEST_P(Creation, LikeFunctionsKeepShapeDtypeAndDevice) {
  const Tensor model = put<std::int16_t>({1, 2}, {2, 1});
  for (const Tensor& x : {zeros_like(model), ones_like(model), full_like(model, -7)}) {
    EXPECT_EQ(x.shape(), model.shape());
    EXPECT_EQ(x.dtype(), int16);
    EXPECT_EQ(x.device(), device());
  }
  EXPECT_THAT(full_like(model, 0.5, {.dtype = float32}).to_vector<float>(), ElementsAre(0.5, 0.5));
}

TEST_P(Creation, StoresNothing) {
  const std::int64_t before = stats().bytes_in_use;
  constexpr std::int64_t n = 1LL << 30;
  const Tensor x = eye(n, n, {.device = device()}) + arange(n, as(int64)) + ones({n, 1}, as(int8));
  EXPECT_EQ(stats().bytes_in_use, before);
  EXPECT_THAT((x[{-1, Slice{-2}}]).to_vector<std::int64_t>(), ElementsAre(n - 1, n + 1));
}

TEST_P(Creation, Arange) {
  EXPECT_THAT(arange(5, -2, -3, as(int8)).to_vector<int>(), ElementsAre(5, 2, -1));
  EXPECT_THAT(arange(1, 2, 0.25, as(float32)).to_vector<float>(), ElementsAre(1, 1.25, 1.5, 1.75));
  EXPECT_EQ(arange(3, 1, 1, as(int64)).shape(), Shape{0});
  EXPECT_THAT(arange(INT64_MIN, INT64_MAX, INT64_MAX, as(int64)).to_vector<std::int64_t>(),
              ElementsAre(INT64_MIN, -1, INT64_MAX - 1));
  EXPECT_THAT(arange(UINT64_MAX - 2, UINT64_MAX, 1, as(uint64)).to_vector<std::uint64_t>(),
              ElementsAre(UINT64_MAX - 2, UINT64_MAX - 1));
}

TEST_P(Creation, LinspaceEndsExactly) {
  const auto points = linspace(0.1, 0.9, 50, {.device = device()}).to_vector<double>();
  EXPECT_EQ(points.front(), 0.1);
  EXPECT_EQ(points.back(), 0.9);
  for (int i = 0; i < 50; ++i) EXPECT_NEAR(points[i], 0.1 + 0.8 * i / 49, 1e-15);
  EXPECT_THAT(linspace(0, 1, 4, {.device = device(), .endpoint = false}).to_vector<double>(),
              ElementsAre(0, 0.25, 0.5, 0.75));
  EXPECT_THAT(linspace(2, 3, 1, {.device = device()}).to_vector<double>(), ElementsAre(2));
  EXPECT_EQ(linspace(2, 3, 0, {.device = device()}).shape(), Shape{0});
}

TEST_P(Creation, Eye) {
  const auto diagonal_at = [](std::int64_t k) {
    return eye(2, 3, {.k = k, .dtype = int32, .device = device()}).to_vector<int>();
  };
  EXPECT_THAT(diagonal_at(1), ElementsAre(0, 1, 0, 0, 0, 1));
  EXPECT_THAT(diagonal_at(-1), ElementsAre(0, 0, 0, 1, 0, 0));
  EXPECT_THAT(diagonal_at(INT64_MAX), testing::Each(0));
  EXPECT_THAT(diagonal_at(INT64_MIN), testing::Each(0));
}

TEST_P(Creation, AsarrayCopies) {
  std::vector<float> values{1.5, 2.5, 3.5, 4.5};
  const Tensor x = asarray(values, {2, -1}, as(int16));
  values.assign(4, 0);
  EXPECT_EQ(x.shape(), (Shape{2, 2}));
  EXPECT_EQ(x.dtype(), int16);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(put(std::vector{true, false}).to_vector<bool>(), ElementsAre(true, false));
  EXPECT_THAT(asarray(std::list{4, 5}, {2}, as(int32)).to_vector<int>(), ElementsAre(4, 5));
}

TEST_P(Creation, RefusesBadArguments) {
  EXPECT_REFUSED(ShapeError, zeros({2, -1}, as(int8)), "zeros", "(2, -1)");
  EXPECT_REFUSED(ShapeError, ones(Shape(33, 1), as(int8)), "ones", "33");
  EXPECT_REFUSED(OverflowError, zeros({1LL << 32, 1LL << 32}, as(int8)), "zeros", "4294967296");
  EXPECT_REFUSED(OverflowError, full({1}, 300, as(uint8)), "full", "300", "uint8");
  EXPECT_REFUSED(ShapeError, put({1, 2, 3}, {2, 2}), "asarray", "(2, 2)");
  EXPECT_REFUSED(ValueError, arange(0, 1, 0, as(int8)), "arange", "step");
  EXPECT_REFUSED(ValueError, arange(NAN, as(float32)), "arange", "nan");
  EXPECT_REFUSED(ValueError, linspace(0, 1, -1), "linspace", "-1");
  EXPECT_REFUSED(ShapeError, eye(-1, 2), "eye", "-1");
}

}  // namespace
}  // namespace tilery::test
