#include <gmock/gmock.h>
#include <sys/resource.h>

#include "support/devices.h"
#include "support/errors.h"
#include "support/memory.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using HostFaults = OfPlainMemory;

TEST_F(HostFaults, RunningOutOfMemoryLeavesEverythingUsable) {
  if (ran_in_new_process()) return;
  constexpr std::int64_t count = 1 << 24;
  const auto counted_from = [&](std::int64_t first) { return arange(count) + first; };
  Tensor held = counted_from(1);
  eval(held);
  const rlim_t room = mapped_bytes() + count * 6;
  const rlimit limit{room, room};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);

  const Tensor pending = counted_from(2);
  EXPECT_REFUSED(MemoryError, eval(pending), "allocate 134217728 bytes", "hold 134");
  Tensor copy = held;
  EXPECT_THROW(copy[0] = 5, MemoryError);
  EXPECT_EQ(copy[0].item<std::int64_t>(), 1);
  copy = held = asarray({0});
  eval(pending);
  EXPECT_EQ(pending[-1].item<std::int64_t>(), count + 1);
}

TEST_F(HostFaults, ChangingShapesHoldMemoryFlat) {
  if (ran_in_new_process()) return;
  const Tensor x = asarray(std::vector<int>(1 << 17, 1));
  const auto evaluate = [&](int step) {
    for (int n = 0; n < 100'000; n += step) {
      const int rows = 40 + n % 317;
      const int columns = 40 + n / 317;
      const Tensor block = reshape(x[Slice{0, rows * columns}], {rows, columns});
      ASSERT_EQ(sum(block * n).item<std::int64_t>(), std::int64_t{rows} * columns * n);
    }
  };
  // The caches fill with plans of every kind.
  evaluate(17);
  const auto resident = resident_bytes();
  const auto in_use = stats().bytes_in_use;
  evaluate(1);
  EXPECT_LT(resident_bytes() - resident, 4 << 20);
  EXPECT_EQ(stats().bytes_in_use, in_use);
}

TEST(HugeFaults, AFullGpuIsAnErrorAndThenWorksAgain) {
  const Device gpu = Device::cuda();
  if (!is_available(gpu)) GTEST_SKIP() << describe(gpu);
  const Tensor counts = arange(1 << 30, {.dtype = int32, .device = gpu});
  std::vector<Tensor> held;
  const auto fill = [&] {
    while (true) eval(held.emplace_back(counts + std::ssize(held)));
  };
  EXPECT_REFUSED(MemoryError, fill(), "allocate 4294967296 bytes on cuda:0", "tensors hold");
  const Tensor failed = held.back();
  const auto first = std::ssize(held) - 1;
  held.clear();
  eval(failed);
  EXPECT_EQ(failed[7].item<int>(), first + 7);
}

}  // namespace
}  // namespace tilery::test
