#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "support/devices.h"
#include "support/errors.h"
#include "support/process.h"
#include "support/thread_count.h"
#include "tilery/tilery.h"

// Threads, forks and shared caches that other libraries got wrong.
namespace tilery::test {
namespace {

namespace fs = std::filesystem;

/// It outlives `main`, and so whatever the library may have torn down.
Tensor kept_until_exit;

class ProcessCases : public OnDevice {
 protected:
  /// Large enough for all threads.
  static void expect_sum_of_multiples(std::int64_t factor) {
    constexpr std::int64_t n = 1 << 20;
    const Tensor x = put(std::vector<std::int64_t>(n, factor));
    EXPECT_EQ(sum(x * arange(n, as(int64))).item<std::int64_t>(), factor * n * (n - 1) / 2);
  }

  static void expect_compiles(bool any) {
    expect_sum_of_multiples(3);
    EXPECT_EQ(stats().compiles > 0, any);
    EXPECT_EQ(stats().disk_hits > 0, !any);
  }
};
TILERY_ON_EACH_DEVICE(ProcessCases);

TEST_P(ProcessCases, TheChildOfAForkEvaluatesOrSaysWhyNot) {
  const ScopedThreadCount scope(3);
  expect_sum_of_multiples(5);
  EXPECT_TRUE(succeeds(start_fork([] {
    if (device().is_cuda()) {
      EXPECT_REFUSED(DeviceError, expect_sum_of_multiples(5), "fork");
    } else {
      expect_sum_of_multiples(5);
    }
    EXPECT_EQ((asarray({6, 9}) ^ 3)[1].item<int>(), 10);
  })));
}

TEST(ForkCases, AForkMayComeWhileAnotherThreadCompiles) {
  if (ran_in_new_process()) return;
  const TemporaryFolder folder;
  const ScopedVariable cold("TILERY_CACHE_DIR", folder.path());
  const auto count_to = [](int n) {
    Tensor x = asarray({0});
    for (int i = 0; i < n; ++i) x = x + 1;
    EXPECT_EQ(x.item<int>(), n);
  };
  const std::jthread compiler([&] {
    for (int n = 1; n <= 12; ++n) count_to(n);
  });
  for (int i = 0; i < 6; ++i) ASSERT_TRUE(succeeds(start_fork([&] { count_to(20 + i); })));
}

TEST(ForkCases, AForkMayComeWhileAnotherThreadUsesTheSameTensor) {
  const Tensor shared = asarray({4, 5});
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) eval(shared);
  });
  for (int i = 0; i < 40; ++i) {
    ASSERT_TRUE(succeeds(start_fork([&] { EXPECT_EQ(shared[1].item<int>(), 5); })));
  }
}

TEST_P(ProcessCases, EightThreadsEachGetTheirOwnResult) {
  const Tensor shared = put({1, 2, 3}) * 7;
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([thread, &shared] {
      EXPECT_EQ(shared.to_vector<int>(), (std::vector{7, 14, 21}));
      for (int round = 0; round < 4; ++round) expect_sum_of_multiples(10 * thread + round);
    });
  }
}

TEST_P(ProcessCases, ACacheEntryCutShortIsCompiledAgain) {
  if (is_rerun()) return expect_compiles(std::getenv("TILERY_TEST_WARM") == nullptr);
  const TemporaryFolder folder;
  const ScopedVariable variable("TILERY_CACHE_DIR", folder.path());
  ASSERT_TRUE(succeeds(start_rerun()));
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    fs::resize_file(entry, entry.file_size() / 2);
  }
  EXPECT_TRUE(succeeds(start_rerun()));
  const ScopedVariable mended("TILERY_TEST_WARM", "1");
  EXPECT_TRUE(succeeds(start_rerun()));
}

TEST_P(ProcessCases, EightColdProcessesShareACache) {
  if (is_rerun()) return expect_sum_of_multiples(3);
  const TemporaryFolder folder;
  const ScopedVariable variable("TILERY_CACHE_DIR", folder.path() / "not" / "yet");
  std::vector<pid_t> children;
  for (int i = 0; i < 8; ++i) children.push_back(start_rerun());
  for (const pid_t child : children) EXPECT_TRUE(succeeds(child));
  EXPECT_FALSE(fs::is_empty(cache_directory()));
}

TEST_P(ProcessCases, AnUnwritableCacheOnlyCostsTime) {
  if (is_rerun()) return expect_compiles(true);
  const TemporaryFolder folder;
  // Permissions do not stop root, but nobody can make a folder inside a file.
  std::ofstream(folder.path() / "file") << "text";
  const ScopedVariable variable("TILERY_CACHE_DIR", folder.path() / "file" / "cache");
  EXPECT_TRUE(succeeds(start_rerun()));
}

TEST_P(ProcessCases, AStaticTensorDiesQuietlyAtExit) {
  if (ran_in_new_process()) return;
  kept_until_exit = put(std::vector<float>(1 << 20, 2)) * 3;
  eval(kept_until_exit);
  EXPECT_EQ(kept_until_exit[-1].item<float>(), 6);
}

}  // namespace
}  // namespace tilery::test
