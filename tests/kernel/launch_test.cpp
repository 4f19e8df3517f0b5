#include "tilery/kernel/cpu/launch.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <latch>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "tilery/kernel/collectives.h"

namespace tilery::kernel {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::ThrowsMessage;

enum class Omit { nothing, barrier_after_writing, barrier_after_reading };

/// Moves each value two places down, a place at a time.
TILERY_KERNEL void rotate_twice(int* values, Omit omit) {
  auto& row = group_local<int[64], struct Row>();
  const WorkGroup group;
  int& own = values[group.rank()];
  for (int step = 0; step < 2; ++step) {
    row[group.rank()] = own;
    if (omit != Omit::barrier_after_writing) group_barrier(group);
    own = row[(group.rank() + 1) % 64];
    if (omit != Omit::barrier_after_reading) group_barrier(group);
  }
}

TEST(Launch, AMissingBarrierGivesWrongResultsAndTheMendedKernelRightOnes) {
  std::vector<int> start(64);
  std::iota(start.begin(), start.end(), 0);
  std::vector<int> expected = start;
  std::ranges::rotate(expected, expected.begin() + 2);
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto result = [&](Omit omit) {
      std::vector<int> values = start;
      launch_on_cpu({.group_size = 64, .seed = seed}, rotate_twice, values.data(), omit);
      return values;
    };
    EXPECT_NE(result(Omit::barrier_after_writing), expected);
    EXPECT_NE(result(Omit::barrier_after_reading), expected);
    EXPECT_EQ(result(Omit::nothing), expected);
  }
}

TEST(Launch, TheSeedDecidesTheOrder) {
  const auto order = [](std::optional<std::uint64_t> seed) {
    std::vector<int> ranks;
    launch_on_cpu({.group_size = 70, .seed = seed}, [&] { ranks.push_back(WorkGroup{}.rank()); });
    return ranks;
  };
  EXPECT_TRUE(std::ranges::is_sorted(order(std::nullopt)));
  EXPECT_EQ(order(1), order(1));
  EXPECT_NE(order(1), order(2));
  EXPECT_TRUE(std::ranges::is_permutation(order(1), order(std::nullopt)));
}

TEST(Launch, GroupsRunAtOnceWithFreshMemoryOfTheirOwn) {
  std::latch three_are_running(3);
  std::vector<float> seen(10 * 5);
  launch_on_cpu({.groups = 10, .group_size = 5, .threads = 3}, [&] {
    const WorkGroup group;
    auto& shared = group_local<float, struct Shared>();
    if (group.rank() == 4) {
      EXPECT_TRUE(std::isnan(shared));
      shared = static_cast<float>(work_group_count() + work_group_index());
      if (work_group_index() < 3) three_are_running.arrive_and_wait();
    }
    group_barrier(group);
    seen[5 * work_group_index() + group.rank()] = shared;
  });
  for (int i = 0; i < 50; ++i) EXPECT_EQ(seen[i], 10 + i / 5);
}

template <class Kernel>
std::string complaint_about(int group_size, Kernel kernel) {
  try {
    launch_on_cpu({.group_size = group_size, .seed = 3}, kernel);
  } catch (const CollectiveError& error) {
    return error.what();
  }
  return "none";
}

TEST(Launch, SaysWhoWaitsWhereAndWhoHasLeft) {
  const int line = __LINE__ + 2;
  const auto kernel = [] {
    if (WorkGroup{}.rank() < 40 || WorkGroup{}.rank() == 50) group_barrier(WorkGroup{});
  };
  EXPECT_EQ(complaint_about(64, kernel),
            "launch_on_cpu: not all work-items of work-group 0 reach the same collective\n"
            "  0-39, 50: waiting in group_barrier at " __FILE__ ":" +
                std::to_string(line) + "\n  40-49, 51-63: returned from the kernel");
}

TEST(Launch, ReportsDifferentCollectives) {
  const auto on_two_lines = [](auto group) {
    return complaint_about(8, [=] {
      if (group.rank() < 3) group_barrier(group);
      if (group.rank() >= 3) group_barrier(group);
    });
  };
  const auto both = ContainsRegex("0-2: waiting in group_barrier.*3-7: waiting in group_barrier");
  EXPECT_THAT(on_two_lines(WorkGroup{}), both);
  EXPECT_THAT(on_two_lines(SubGroup{}), both);
  const auto lane_skips = [] {
    if (WorkGroup{}.rank() != 33) reduce_over_group(WorkGroup{}, 1.0, Plus{});
    group_barrier(WorkGroup{});
  };
  EXPECT_THAT(complaint_about(40, lane_skips),
              ContainsRegex("32, 34-39: waiting in reduce_over_group at .* for 32-39\n"
                            "  33: waiting in group_barrier"));
}

TEST(Launch, ReportsGroupsThatDoNotFit) {
  EXPECT_THAT(complaint_about(6, [] { group_barrier(SubGroup<4>{}); }),
              ContainsRegex("4-5: waiting in group_barrier at .* for 4-7"));
  EXPECT_THAT(complaint_about(6, [] { group_barrier(WorkGroupOf<8>{}); }),
              HasSubstr("group_barrier: WorkGroupOf<8> in a work-group of 6"));
}

TEST(Launch, SubGroupsMayPartWays) {
  std::vector<int> sums(12);
  launch_on_cpu({.group_size = 12, .seed = 1}, [&] {
    const int item = WorkGroup{}.rank();
    if (item < 4) sums[item] = reduce_over_group(SubGroup<4>{}, item, Plus{});
    if (item >= 8) sums[item] = reduce_over_group(SubGroup<2>{}, item, Plus{});
  });
  EXPECT_EQ(sums, (std::vector{6, 6, 6, 6, 0, 0, 0, 0, 17, 17, 21, 21}));
}

TEST(Launch, AnExceptionReachesTheCallerAndUnwindsEveryWorkItem) {
  const auto token = std::make_shared<int>();
  const auto kernel = [&] {
    const std::shared_ptr<int> held(token, token.get());
    group_barrier(WorkGroup{});
    if (work_group_index() == 2 && WorkGroup{}.rank() == 17) throw std::out_of_range("item 17");
    group_barrier(WorkGroup{});
  };
  const CpuLaunch launch{.groups = 6, .group_size = 50, .seed = 1};
  EXPECT_THAT([&] { launch_on_cpu(launch, kernel); }, ThrowsMessage<std::out_of_range>("item 17"));
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Launch, GroupsOutsideItAreRefused) {
  const auto refused = ThrowsMessage<CollectiveError>(HasSubstr("only inside launch_on_cpu"));
  EXPECT_THAT([] { WorkGroup{}.rank(); }, refused);
  EXPECT_THAT([] { work_group_count(); }, refused);
  EXPECT_THAT([] { group_barrier(WorkGroupOf<8>{}); }, refused);
  EXPECT_THAT([] { reduce_over_group(SubGroup<4>{}, 1, Plus{}); }, refused);
}

TEST(Launch, AWorkItemHoldsAsMuchAsOnAGpu) {
  constexpr int count = (512 << 10) / sizeof(int);
  std::vector<int> sums(8);
  launch_on_cpu({.group_size = 8}, [&] {
    const int rank = WorkGroup{}.rank();
    volatile int own[count];
    for (volatile int& value : own) value = rank;
    group_barrier(WorkGroup{});
    for (const volatile int& value : own) sums[rank] += value;
  });
  for (int rank = 0; rank < 8; ++rank) EXPECT_EQ(sums[rank], rank * count);
}

TEST(Launch, ChecksItsShape) {
  const auto never = [] { ADD_FAILURE(); };
  launch_on_cpu({.groups = 0}, never);
  EXPECT_THAT([&] { launch_on_cpu({.group_size = 1025}, never); },
              ThrowsMessage<std::invalid_argument>(
                  "launch_on_cpu: group_size must be from 1 to 1024, not 1025"));
  EXPECT_THROW(launch_on_cpu({.group_size = 0}, never), std::invalid_argument);
  EXPECT_THROW(launch_on_cpu({.groups = -1}, never), std::invalid_argument);
}

}  // namespace
}  // namespace tilery::kernel
