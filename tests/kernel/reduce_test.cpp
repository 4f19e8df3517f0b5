#include "tilery/kernel/reduce.h"

#include <gtest/gtest.h>

#include <climits>
#include <functional>
#include <vector>

// One work-item's part of a reduction, which needs no launcher.
namespace tilery::kernel {
namespace {

template <int Batch>
void expect_each_element_once() {
  for (int count = 0; count <= 400; ++count) {
    std::vector<int> visits(count);
    const int sum = joint_transform_reduce<Batch>(Solo{}, count, 1000, std::plus{}, [&](int i) {
      ++visits.at(i);
      return i + 1;
    });
    ASSERT_EQ(sum, 1000 + count * (count + 1) / 2);
    ASSERT_EQ(visits, std::vector<int>(count, 1));
  }
}

TEST(SoloReduce, MergesInitAndEachElementOnce) {
  expect_each_element_once<1>();
  expect_each_element_once<3>();
  expect_each_element_once<4>();
}

TEST(SoloReduce, NeedsNoIdentityAndConvertsToTheTypeOfInit) {
  const std::vector<signed char> values{100, 90, 120, 95, 110};
  const auto least = [](auto a, auto b) { return a < b ? a : b; };
  EXPECT_EQ(joint_reduce(Solo{}, values.begin(), values.end(), 127, least), 90);
  EXPECT_EQ(joint_reduce(Solo{}, values.begin(), values.begin() + 1, 127, least), 100);
  EXPECT_EQ(joint_reduce(Solo{}, values.begin(), values.end(), 0, std::plus{}), 515);
  EXPECT_EQ(joint_reduce(Solo{}, values.begin(), values.begin(), 7, least), 7);
  EXPECT_EQ(reduce_over_group(Solo{}, 5, least), 5);
}

TEST(SoloReduce, ErrorStaysWithinTheRootOfTheLength) {
  constexpr int count = 1 << 24;
  const float sum =
      joint_transform_reduce(Solo{}, count, 0.0F, std::plus{}, [](int) { return 0.1F; });
  EXPECT_NEAR(sum / (double{0.1F} * count), 1, 0x1p12 * 0x1p-24);
}

/// The last work-item of a large group, which is the one that a rising index would overflow.
struct LastOf1024 {
  int rank() const { return 1023; }
  int size() const { return 1024; }
};

TEST(SoloReduce, AShareStopsShortOfTheLargestIndex) {
  std::plus<long long> add;
  const auto element = [](int i) { return i; };
  constexpr long long share = INT_MAX / 1024;
  EXPECT_EQ(detail::merge_share<4>(LastOf1024{}, INT_MAX, 0LL, add, element),
            1024 * share * (share + 1) / 2 - share);
}

}  // namespace
}  // namespace tilery::kernel
