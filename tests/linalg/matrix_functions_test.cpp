#include <gmock/gmock.h>

#include <cmath>

#include "support/devices.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

class MatrixFunctions : public OnDevice {
 protected:
  static Tensor matrix(const std::vector<double>& elements) {
    return reshape(asarray(elements), {2, 2}).to(device());
  }
  static void expect_elements(const Tensor& x, const std::vector<double>& expected) {
    EXPECT_THAT(x.to_vector<double>(), testing::Pointwise(testing::DoubleNear(1e-14), expected));
  }
};
TILERY_ON_EACH_DEVICE(MatrixFunctions);

TEST_P(MatrixFunctions, HaveGradientsAtRepeatedValues) {
  const auto corner = [](const Tensor& a, const Tensor& p) {
    const Tensor power = linalg::matrix_function(a, [&](const Tensor& w) { return pow(w, p); });
    return sum(power[1]);
  };
  const auto found =
      value_and_grad(corner, {0, 1})(matrix({4, 0, 0, 4}), full({}, 0.5, {float64, device()}));
  expect_elements(found[0], {2});
  expect_elements(found[1], {0, 0, 0.25, 0.25});
  expect_elements(found[2], {2 * std::log(4)});
}

TEST_P(MatrixFunctions, PolarStretchesOnEitherSide) {
  const Tensor a = matrix({0, -3, 2, 0});
  expect_elements(linalg::polar(a).u, {0, -1, 1, 0});
  expect_elements(linalg::polar(a).p, {2, 0, 0, 3});
  expect_elements(linalg::polar(a, {.side = linalg::PolarSide::left}).p, {3, 0, 0, 2});
}

TEST_P(MatrixFunctions, EighTellsASecondMatrixFromOptions) {
  const Tensor a = matrix({8, 0, 0, 3});
  const auto [w, v] = linalg::eigh(a, matrix({4, 0, 0, 1}));
  expect_elements(w, {2, 3});
  expect_elements(v, {0.5, 0, 0, 1});
  expect_elements(linalg::eigvalsh(a, {}), {3, 8});
}

}  // namespace
}  // namespace tilery::test
