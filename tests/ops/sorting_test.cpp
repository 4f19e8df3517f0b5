// The comparison with NumPy is tests/python/test_sorting.py.
#include "tilery/sorting.h"

#include <gmock/gmock.h>

#include "support/devices.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using HugeSorting = OnDevice;
TILERY_ON_EACH_DEVICE(HugeSorting);

TEST_P(HugeSorting, ReachesPast31Bits) {
  constexpr std::int64_t each = (std::int64_t{1} << 23) + 1;
  constexpr std::int64_t size = 256 * each;
  const Tensor places = arange(size, as(int64));
  const Tensor x = astype(places, uint8);
  const Tensor sorted = sort(x);
  EXPECT_TRUE(all(sorted == floor_divide(places, each)).item<bool>());
  EXPECT_THAT(searchsorted(sorted, put<std::uint8_t>({0, 255}), {.side = Side::right})
                  .to_vector<std::int64_t>(),
              testing::ElementsAre(each, size));
  // The positions take 16 GiB.
  if (!device().is_cuda()) return;
  EXPECT_TRUE(all(argsort(x) == places % each * 256 + floor_divide(places, each)).item<bool>());
}

}  // namespace
}  // namespace tilery::test
