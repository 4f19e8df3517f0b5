// The C++ spellings. tests/python holds the comparisons with NumPy.
#include "tilery/scans.h"

#include <gmock/gmock.h>

#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using Scans = OnDevice;
TILERY_ON_EACH_DEVICE(Scans);

TEST_P(Scans, TakeTheirOptions) {
  using testing::ElementsAre;
  const Tensor x = put({3, 1, 4, 1, 5, 9}, {2, 3});
  EXPECT_THAT(cumulative_sum(x).to_vector<int>(), ElementsAre(3, 4, 8, 9, 14, 23));
  EXPECT_THAT(cumulative_prod(x, {.axis = 1, .exclusive = true}).to_vector<int>(),
              ElementsAre(1, 3, 3, 1, 1, 5));
  EXPECT_THAT(cumulative_min(x, {.axis = 0}).to_vector<int>(), ElementsAre(3, 1, 4, 1, 1, 4));
  EXPECT_REFUSED(ValueError, cumulative_max(x, {.exclusive = true, .include_initial = true}),
                 "cumulative_max", "exclusive");
}

TEST_P(Scans, MergeTheEarlierStateFirst) {
  const Reducer last_not_zero{
      .identity = {0},
      .lift = [](const Fields& values, const Tensor&) { return Tuple{values[0]}; },
      .merge = [](const Fields& a,
                  const Fields& b) { return Tuple{where(b[0] != 0, b[0], a[0])}; }};
  const Tensor places = arange(100'003, as(int64));
  const Tensor filled = scan(where(places % 40'000 == 0, places, 0), last_not_zero)[0];
  EXPECT_TRUE(all(filled == places - places % 40'000).item<bool>());
}

using HugeScans = OnDevice;
TILERY_ON_EACH_DEVICE(HugeScans);

TEST_P(HugeScans, ReachPast32Bits) {
  // One long axis, and then many columns; neither is a multiple of a block.
  for (const Shape& shape : {Shape{(std::int64_t{1} << 32) + 5, 1}, Shape{65'539, 65'541}}) {
    const Tensor rows = expand_dims(arange(shape[0], as(int64)), 1);
    // Of odd numbers, so that the sums are squares and differ from block to block.
    const Tensor odd = broadcast_to(astype(2 * (rows % 251) + 1, uint8), shape);
    const Tensor squares = floor_divide(rows, 251) * (251 * 251) + square(rows % 251 + 1);
    const Tensor sums = cumulative_sum(odd, {.axis = 0, .dtype = uint8});
    EXPECT_TRUE(all(sums == astype(squares, uint8)).item<bool>()) << to_string(shape);
  }
}

}  // namespace
}  // namespace tilery::test
