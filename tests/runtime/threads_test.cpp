#include "runtime/threads.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <thread>
#include <vector>

#include "runtime/fork.h"
#include "runtime/linux/control_groups.h"
#include "support/errors.h"
#include "support/process.h"
#include "support/thread_count.h"

namespace tilery::runtime {
namespace {

void expect_each_task_once(int count) {
  std::vector<std::atomic<int>> runs(count);
  parallel_for(count, [&](std::int64_t i) { ++runs[i]; });
  for (const auto& times : runs) ASSERT_EQ(times, 1);
}

/// Hangs unless three tasks run at the same time.
void meet_in_threes() {
  std::latch all(3);
  parallel_for(3, [&](std::int64_t) { all.arrive_and_wait(); });
}

TEST(Threads, RunEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    const test::ScopedThreadCount scope(threads);
    for (const int count : {0, 1, 2, 3, 7, 1000}) expect_each_task_once(count);
  }
}

TEST(Threads, JoinInWhetherTheySpinOrSleep) {
  const test::ScopedThreadCount scope(3);
  for (int round = 0; round < 3000; ++round) {
    expect_each_task_once(2 + round % 5);
    if (round % 100 > 0) continue;
    std::this_thread::sleep_for(std::chrono::microseconds(round / 2));
    meet_in_threes();
  }
}

TEST(Threads, ServeNestedAndConcurrentCallers) {
  const test::ScopedThreadCount scope(3);
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([] { parallel_for(9, [](std::int64_t) { expect_each_task_once(50); }); });
  }
}

TEST(Threads, StartAgainInTheChildOfAFork) {
  const test::ScopedThreadCount scope(3);
  expect_each_task_once(100);
  EXPECT_TRUE(test::succeeds(test::start_fork(meet_in_threes)));
}

TEST(Threads, AForkWaitsForTheHolderOfALock) {
  Mutex mutex;
  bool half_done = false;
  const std::jthread holder([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::lock_guard lock(mutex);
      half_done = true;
      std::this_thread::yield();
      half_done = false;
    }
  });
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(test::succeeds(test::start_fork([&] {
      const std::lock_guard lock(mutex);
      EXPECT_FALSE(half_done);
    })));
  }
}

TEST(Threads, TheirNumberComesFromTheEnvironment) {
  if (test::ran_in_new_process()) return;
  for (const char* junk : {"many", "0", "-2", "3x", "99999999999"}) {
    const test::ScopedVariable variable("TILERY_THREADS", junk);
    EXPECT_REFUSED(ValueError, thread_count(), "TILERY_THREADS", junk);
  }
  const test::ScopedVariable variable("TILERY_THREADS", "7");
  EXPECT_EQ(thread_count(), 7);
  EXPECT_REFUSED(ValueError, set_thread_count(-3), "set_thread_count", "-3");
}

TEST(Threads, AForkOfAFreshProcessFollowsOpenMpUnlessToldOtherwise) {
  if (test::ran_in_new_process()) return;
  const auto expect_count = [](const char* ours, const char* open_mp, std::int64_t count) {
    const test::ScopedVariable first("TILERY_THREADS", ours);
    const test::ScopedVariable second("OMP_NUM_THREADS", open_mp);
    EXPECT_TRUE(test::succeeds(test::start_fork([&] { EXPECT_EQ(thread_count(), count); })));
  };
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
  const auto all = std::min<std::int64_t>(CPU_COUNT(&cores), cpu_quota().value_or(CPU_SETSIZE));
  expect_count("", "1", 1);
  expect_count("", "1,4", 1);
  expect_count("5", "1", 5);
  for (const char* no_limit : {"", "1000", "0", "many"}) expect_count("", no_limit, all);
}

}  // namespace
}  // namespace tilery::runtime
