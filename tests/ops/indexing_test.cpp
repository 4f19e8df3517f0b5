// The C++ spellings. tests/python holds the comparisons with NumPy.
#include "tilery/indexing.h"

#include <gmock/gmock.h>

#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;

using Indexing = OnDevice;
TILERY_ON_EACH_DEVICE(Indexing);

TEST_P(Indexing, TensorsStandBetweenBrackets) {
  Tensor x = put({1, 2, 3, 4, 5, 6}, {3, 2});
  const Tensor rows = put({2, 0, 2});
  EXPECT_THAT((x[{rows, Slice{1}}].to_vector<int>()), ElementsAre(6, 2, 6));
  EXPECT_THAT(x[x > 4].to_vector<int>(), ElementsAre(5, 6));
  x[{rows, 0}] += put({10, 20, 30});
  x[x == 4] = 0;
  x[x < 4] *= 2;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(21, 4, 6, 0, 35, 6));
  EXPECT_REFUSED(IndexError, x[rows + 1] = 0, "3", "axis 0", "(3, 2)");
}

TEST_P(Indexing, ScattersAndRepeats) {
  const Tensor x = put({1, 2, 3});
  const Tensor places = put({2, 0, 2});
  EXPECT_THAT(scatter_add(x, places, x).to_vector<int>(), ElementsAre(3, 2, 7));
  EXPECT_THAT(scatter(x, places, x, 0).to_vector<int>(), ElementsAre(2, 2, 3));
  EXPECT_THAT(repeat(x, places).to_vector<int>(), ElementsAre(1, 1, 3, 3));
  EXPECT_THAT(repeat(x, {0, 2, 1}).to_vector<int>(), ElementsAre(2, 2, 3));
}

using HugeIndexing = OnDevice;
TILERY_ON_EACH_DEVICE(HugeIndexing);

TEST_P(HugeIndexing, ReachesPast32Bits) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 5;
  const Tensor places = put<std::int64_t>({size - 1, 3, size / 2});
  Tensor x = zeros({size}, as(bool_));
  x[places] = put({true, true, true});
  EXPECT_THAT(nonzero(x)[0].to_vector<std::int64_t>(), ElementsAre(3, size / 2, size - 1));
  EXPECT_THAT(take(x, places - put({0, 1, 0})).to_vector<int>(), ElementsAre(1, 0, 1));
}

}  // namespace
}  // namespace tilery::test
