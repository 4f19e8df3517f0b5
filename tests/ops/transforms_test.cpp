#include <gmock/gmock.h>

#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;
using Tensors = std::vector<Tensor>;
using Transforms = OnDevice;

Tensor weighted_powers(const Tensor& x, const Tensor& weights, int power) {
  return sum(pow(x, power) * weights);
}

TEST_P(Transforms, GradientsAreTakenByTheArgumentsThatAreNamed) {
  const Tensor x = put({1.0, 2.0});
  const Tensor weights = put({5.0, 1.0});
  EXPECT_THAT(grad(weighted_powers)(x, weights, 3).to_vector<double>(), ElementsAre(15, 12));
  const auto [value, by_weights] = value_and_grad(weighted_powers, 1)(x, weights, 3);
  EXPECT_EQ(value.item<double>(), 13);
  EXPECT_THAT(by_weights.to_vector<double>(), ElementsAre(1, 8));
  EXPECT_THAT(grad(weighted_powers, {1, 0})(x, weights, 2)[1].to_vector<double>(),
              ElementsAre(10, 4));
  EXPECT_REFUSED(ValueError, grad(weighted_powers, 2)(x, weights, 3), "argnums", "2");
}

TEST_P(Transforms, NestAndAreCompiled) {
  const auto energy = [](const Tensor& x, const Tensor& scale) { return scale * x * x * x; };
  const auto curvatures = compile(vmap(grad(grad(energy)), {0, std::nullopt}));
  for (const double scale : {1.0, 0.5}) {
    EXPECT_THAT(curvatures(put({1.0, 4.0}), scale).to_vector<double>(),
                ElementsAre(6 * scale, 24 * scale));
  }
}

TEST_P(Transforms, AssignmentsAndReadsWorkUnderADerivative) {
  const auto f = [](Tensor x) {
    x[0] = x[1] * x[2];
    while ((max(x) > 1).item<bool>()) x /= 2;
    return sum(x);
  };
  EXPECT_THAT(grad(f)(put({9.0, 2.0, 3.0})).to_vector<double>(), ElementsAre(0, 0.5, 0.375));
  const auto loses = [](const Tensor& x) { return x * x.item<double>(); };
  EXPECT_REFUSED(TypeError, grad(loses)(ones({}, as(float64))), "stop_gradient");
}

TEST_P(Transforms, APullbackServesManyCotangents) {
  const auto both = [](const Tensors& x) { return Tensors{x[0] * x[1], flip(x[0])}; };
  const Tensors primals{put({1.0, 2.0}), put({3.0, 4.0})};
  const TensorFunction pullback = vjp(both, primals).pullback;
  for (const double weight : {1.0, 2.0}) {
    const Tensors found = pullback({put({weight, 0.0}), put({10.0, 20.0})});
    EXPECT_THAT(found[0].to_vector<double>(), ElementsAre(20 + 3 * weight, 10));
    EXPECT_THAT(found[1].to_vector<double>(), ElementsAre(weight, 0));
  }
  EXPECT_THAT(jvp(both, primals, primals).tangents[0].to_vector<double>(), ElementsAre(6, 16));
  EXPECT_REFUSED(ValueError, pullback({primals[0]}), "1 cotangents for 2");
}

TEST_P(Transforms, ARuleTakesThePlaceOfTheSteps) {
  const auto rounded = [](const Tensors& x) { return Tensors{round(x[0])}; };
  const auto tripled = [](const Tensors&, const Tensors&, const Tensors& given) {
    return Tensors{given[0] * 3};
  };
  for (const TensorFunction& f : {custom_jvp(rounded, tripled), custom_vjp(rounded, tripled)}) {
    const auto loss = [&](const Tensor& x) { return sum(square(f({x})[0])); };
    EXPECT_THAT(grad(loss)(put({1.2, 2.9})).to_vector<double>(), ElementsAre(6, 18));
    EXPECT_EQ(jvp(f, {put({1.2})}, {put({2.0})}).tangents[0].item<double>(), 6);
  }
}

TILERY_ON_EACH_DEVICE(Transforms);

}  // namespace
}  // namespace tilery::test
