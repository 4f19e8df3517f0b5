#include "runtime/linux/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <string>

namespace tilery::runtime {

std::optional<int> core_count() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return std::nullopt;
  return CPU_COUNT(&cores);
}

// glibc has `gettid` only since 2.30.
std::int64_t thread_number() { return syscall(SYS_gettid); }

void sleep_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void wake_sleepers(std::atomic<std::uint32_t>& word, int count) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, count);
}

std::int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

void advise_pages(void* start, std::int64_t bytes, PageAdvice advice) {
  madvise(start, static_cast<std::size_t>(bytes),
          advice == PageAdvice::huge ? MADV_HUGEPAGE : MADV_DONTNEED);
}

bool read_if_cached(int descriptor, std::span<std::byte> bytes, std::int64_t offset) {
  const iovec target{bytes.data(), bytes.size()};
  return preadv2(descriptor, &target, 1, offset, RWF_NOWAIT) == std::ssize(bytes);
}

int open_unnamed(const std::filesystem::path& folder) {
  return ::open((folder / ".").c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
}

bool give_name(int descriptor, const std::filesystem::path& name) {
  const std::string self = "/proc/self/fd/" + std::to_string(descriptor);
  return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace tilery::runtime
