#include "tilery/kernel/collectives.h"

#include <gtest/gtest.h>

#include <vector>

#include "kernel/checks.h"
#include "kernel/sweeps.h"
#include "tilery/kernel/cpu/launch.h"

namespace tilery::kernel::checks {
namespace {

void launch(void (*kernel)(const Sweep&), int value_bytes, int size, Sweep sweep, int groups) {
  struct alignas(32) Block {
    unsigned char bytes[32];
  };
  std::vector<Block> memory(groups * sweep.groups_in(size) * sweep.group_bytes(value_bytes) / 32);
  std::vector<Report> reports(static_cast<std::size_t>(groups) * size);
  sweep.memory = memory.data()->bytes;
  sweep.reports = reports.data();
  launch_on_cpu({.groups = groups, .group_size = size, .seed = size}, kernel, sweep);
  expect_no_failure(reports, size);
}

template <class T, class Group>
void run(int size, const Sweep& sweep, int groups = 2) {
  launch(check_all<T, Group>, sizeof(T), size, sweep, groups);
}

TEST(Collectives, SmallWorkGroupsTakeEveryLength) {
  for (int size = 1; size <= 66; ++size) run<Pair, WorkGroup>(size, short_lengths(size));
}

TEST(Collectives, LargeWorkGroupsTakeSeveralTiles) {
  for (const int size : {96, 127, 225, 256, 257, 545, 1024}) {
    run<Pair, WorkGroup>(size, long_lengths(size, 7));
  }
}

TEST(Collectives, TilesMayEndAnywhere) {
  for (const int size : {1, 3, 33})
    run<Pair, WorkGroup>(size, {nullptr, nullptr, 1024, 0, 17 * size, 1});
}

TEST(Collectives, TypesMayBeOddOrOverAligned) {
  for (const int size : {5, 70, 300}) {
    run<ThreeBytes, WorkGroup>(size, long_lengths(size, 11));
    run<OverAligned, WorkGroup>(size, long_lengths(size, 11));
  }
}

TEST(Collectives, IntegersMergeAtOnce) {
  run<unsigned, WorkGroupOf<70>>(70, short_lengths(70));
  run<unsigned, WorkGroupOf<70>>(70, long_lengths(70, 40));
  launch(check_integer_operators, 4, 45, short_lengths(45), 1);
}

TEST(Collectives, TheLastSubGroupMayHaveAnySize) {
  for (const int size : {33, 34, 35, 40, 49, 63, 64}) {
    run<Pair, SubGroup<>>(size, short_lengths(32, 32));
    run<Pair, SubGroup<>>(size, long_lengths(32, 7, 32));
  }
}

TEST(Collectives, SubGroupsShareAWarp) { run<Pair, SubGroup<4>>(44, long_lengths(4, 140, 4)); }

/// In parts of about equal cost, which can run apart.
class HugeCollectives : public testing::TestWithParam<int> {};
constexpr int parts = 16;
INSTANTIATE_TEST_SUITE_P(Part, HugeCollectives, testing::Range(0, parts));

TEST_P(HugeCollectives, WorkGroupsOfEverySizeTakeEveryLength) {
  for (int size = 1 + GetParam(); size <= 1024; size += parts) {
    run<Pair, WorkGroup>(size, short_lengths(size), 16);
    run<Pair, WorkGroup>(size, long_lengths(size, 32), 16);
  }
}

}  // namespace
}  // namespace tilery::kernel::checks
