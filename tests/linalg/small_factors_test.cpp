// What tests/python/test_small_factorizations.py cannot afford or reach.
#include "support/devices.h"
#include "support/thread_count.h"
#include "tilery/decompositions.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

TEST(SmallFactors, BitsDoNotDependOnThreads) {
  const auto factors_on = [](int threads) {
    const ScopedThreadCount scope(threads);
    const Tensor a = reshape(arange(1001 * 20, {.dtype = float64}) * 37 % 101, {1001, 5, 4});
    const auto [q, r] = linalg::qr(a);
    const auto [u, s, vh] = linalg::svd(a);
    return std::vector{q.to_vector<double>(), r.to_vector<double>(), u.to_vector<double>(),
                       s.to_vector<double>(), vh.to_vector<double>()};
  };
  EXPECT_TRUE(factors_on(1) == factors_on(3));
}

using HugeSmallFactors = OnDevice;
TILERY_ON_EACH_DEVICE(HugeSmallFactors);

TEST_P(HugeSmallFactors, MoreThanTwoToThe31Elements) {
  constexpr std::int64_t count = (1 << 27) + 3;
  const Tensor scales =
      reshape(astype(arange(count, as(int64)) % 1000 + 1, float32), {count, 1, 1});
  const auto [q, r] = linalg::qr(scales * ones({16, 1}, as(float32)));
  EXPECT_LT(max(abs(q + 0.25)).item<double>(), 1e-6);
  EXPECT_LT(max(abs(r / scales + 4)).item<double>(), 1e-6);
}

}  // namespace
}  // namespace tilery::test
