#include "tilery/kernel/operators.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <vector>

#include "tilery/kernel/cpu/launch.h"
#include "tilery/kernel/reduce.h"
#include "tilery/kernel/scan.h"

namespace tilery::kernel {
namespace {

template <class... T>
constexpr bool knows_limits_of = ((Minimum::identity<T>() == std::numeric_limits<T>::max() &&
                                   Maximum::identity<T>() == std::numeric_limits<T>::min()) &&
                                  ...);
static_assert(knows_limits_of<bool, std::int8_t, std::uint16_t, int, unsigned, long long>);
static_assert(Maximum::identity<float>() == -std::numeric_limits<float>::infinity());

TEST(Operators, AnExclusiveScanWithoutInitStartsFromTheIdentity) {
  std::vector<int> least(3);
  launch_on_cpu({.group_size = 3}, [&] {
    const int rank = WorkGroup{}.rank();
    least[rank] = exclusive_scan_over_group(WorkGroup{}, 7 - rank, Minimum{});
  });
  EXPECT_EQ(least, (std::vector{INT32_MAX, 7, 6}));
  EXPECT_EQ(joint_reduce(Solo{}, least.data(), least.data(), Multiplies{}), 1);
}

TEST(Operators, ScansMergeInTheTypeOfInitOrElseOfTheResults) {
  const std::vector<std::uint8_t> bytes(40, 200);
  std::vector<int> sums(40);
  joint_inclusive_scan(Solo{}, bytes.data(), bytes.data() + 40, sums.data(), Plus{});
  for (int i = 0; i < 40; ++i) EXPECT_EQ(sums[i], 200 * (i + 1));
  joint_exclusive_scan(Solo{}, bytes.begin(), bytes.end(), sums.begin(), std::uint8_t{1}, Plus{});
  for (int i = 0; i < 40; ++i) EXPECT_EQ(sums[i], (1 + 200 * i) % 256);
}

TEST(Operators, RoundingDoesNotDependOnAlignment) {
  std::vector<float> values(1003);
  std::vector<float> sums;
  for (int offset = 0; offset < 4; ++offset) {
    float* const first = values.data() + offset;
    for (int i = 0; i < 999; ++i) first[i] = 1.0F / static_cast<float>(i + 1);
    sums.push_back(joint_reduce(Solo{}, first, first + 999, Plus{}));
  }
  EXPECT_EQ(sums, std::vector(4, sums[0]));
}

TEST(Operators, SeeOnlyNeighbouringStretchesInAScan) {
  struct Span {
    int begin;
    int end;
  };
  const auto join = [](Span a, Span b) {
    EXPECT_EQ(a.end, b.begin);
    return Span{a.begin, b.end};
  };
  for (const int size : {5, 70, 290}) {
    for (int n = 0; n <= 9 * size; n += size / 2 + 1) {
      std::vector<Span> spans(n);
      for (int i = 0; i < n; ++i) spans[i] = {i + 1, i + 2};
      launch_on_cpu({.group_size = size}, [&] {
        joint_exclusive_scan(WorkGroup{}, spans.data(), spans.data() + n, spans.data(), Span{0, 1},
                             join);
      });
      for (int i = 0; i < n; ++i) ASSERT_EQ(spans[i].end - spans[i].begin, i + 1);
    }
  }
}

}  // namespace
}  // namespace tilery::kernel
