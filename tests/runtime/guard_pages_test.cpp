#include "runtime/guard_pages.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace tilery::runtime {
namespace {

/// The system reports a fault in its own copy as an error.
bool is_readable(const std::byte* place) {
  int ends[2];
  EXPECT_EQ(pipe(ends), 0);
  const bool was_read = syscall(SYS_write, ends[1], place, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return was_read;
}

TEST(GuardPages, TouchTheChosenEnd) {
  for (const std::int64_t bytes : {1, 12, 4095, 4096, 4097}) {
    const auto at_start = map_between_guard_pages(bytes, Guard::start);
    const auto at_end = map_between_guard_pages(bytes, Guard::end);
    std::memset(at_start.get(), 1, bytes);
    std::memset(at_end.get(), 1, bytes);
    EXPECT_TRUE(is_readable(at_start.get()));
    EXPECT_FALSE(is_readable(at_start.get() - 1));
    EXPECT_FALSE(is_readable(at_end.get() + bytes));
  }
}

}  // namespace
}  // namespace tilery::runtime
