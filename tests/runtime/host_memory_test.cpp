#include "runtime/host_memory.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstring>
#include <set>
#include <vector>

#include "runtime/linux/machine_memory.h"
#include "support/errors.h"
#include "support/memory.h"
#include "support/process.h"
#include "tilery/evaluation.h"

namespace tilery::runtime {
namespace {

using test::resident_bytes;
using HostMemory = test::OfPlainMemory;

constexpr std::int64_t mib = 1 << 20;

BufferPtr filled(std::int64_t bytes) {
  BufferPtr buffer = allocate_host(bytes);
  std::memset(buffer->data, 1, bytes);
  return buffer;
}

std::int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

TEST_F(HostMemory, IsAlignedWritableAndCounted) {
  const std::int64_t before = stats().bytes_in_use;
  for (const std::int64_t bytes : {0L, 1L, 63L, 4096L, mib - 1, mib, 5 * mib + 1, 3 * mib}) {
    reset_peak_bytes();
    BufferPtr buffer = filled(bytes);
    EXPECT_EQ(buffer->bytes, bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer->data) % buffer_alignment, 0);
    EXPECT_EQ(stats().bytes_in_use, before + bytes);
    buffer = nullptr;
    EXPECT_EQ(stats().bytes_in_use, before);
    EXPECT_EQ(stats().peak_bytes, before + bytes);
  }
}

TEST_F(HostMemory, EqualArraysStartOnDifferentCacheSets) {
  std::set<std::uintptr_t> offsets;
  for (int i = 0; i < 8; ++i) {
    offsets.insert(reinterpret_cast<std::uintptr_t>(allocate_host(4 * mib)->data) % 4096);
  }
  EXPECT_EQ(offsets.size(), 8);
}

TEST_F(HostMemory, ALoopTouchesNoFreshPages) {
  const auto step = [] { return std::pair(filled(256 * mib), filled(3 * mib)); };
  step();
  step();
  const std::int64_t before = page_faults();
  step();
  EXPECT_LT(page_faults() - before, 32);
}

TEST_F(HostMemory, TheCacheDoesNotRaiseThePeak) {
  if (test::ran_in_new_process()) return;
  const std::int64_t limit = resident_bytes() + (200 + 64) * mib;
  for (const std::int64_t size : {90, 200, 70, 150, 200}) {
    const BufferPtr buffer = filled(size * mib);
    EXPECT_LT(resident_bytes(), limit) << size;
  }
  std::vector<BufferPtr> small;
  for (int i = 0; i < 400; ++i) small.push_back(filled(mib / 2));
  EXPECT_LT(resident_bytes(), limit);
}

TEST_F(HostMemory, CountsWhatOtherCodeHolds) {
  const std::vector<char> foreign(200 * mib, 1);
  EXPECT_REFUSED(MemoryError, allocate_host(usable_memory_bytes() - 100 * mib), "are free");
  EXPECT_EQ(foreign.back(), 1);
}

TEST_F(HostMemory, RefusesAbsurdSizesAndCountsNothing) {
  const std::int64_t before = stats().bytes_in_use;
  for (const std::int64_t bytes : {std::int64_t{1} << 46, INT64_MAX - 4096, INT64_MAX}) {
    EXPECT_REFUSED(MemoryError, allocate_host(bytes), std::to_string(bytes), "hold");
  }
  EXPECT_EQ(stats().bytes_in_use, before);
}

}  // namespace
}  // namespace tilery::runtime
