#include "host.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <new>

namespace tilery::bench {
namespace {

std::shared_ptr<void> map_pages(std::size_t bytes, int sharing) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {pages, [bytes](void* start) { munmap(start, bytes); }};
}

}  // namespace

double time_call(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> time_calls(const std::function<void()>& work, const TimingOptions& options) {
  constexpr std::size_t fewest_calls = 5;
  options.prepare();
  work();
  std::vector<double> times;
  for (double total = 0; times.size() < fewest_calls || total < options.enough_seconds;) {
    options.prepare();
    total += times.emplace_back(time_call(work));
  }
  std::ranges::sort(times);
  return times;
}

double median_seconds(const std::function<void()>& work, const TimingOptions& options) {
  const auto times = time_calls(work, options);
  return times[times.size() / 2];
}

std::shared_ptr<void> allocate_pages(std::size_t bytes) {
  auto pages = map_pages(bytes, MAP_PRIVATE);
  madvise(pages.get(), bytes, MADV_HUGEPAGE);
  std::memset(pages.get(), 1, bytes);
  return pages;
}

std::int64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

std::shared_ptr<void> allocate_shared_pages(std::size_t bytes) {
  return map_pages(bytes, MAP_SHARED);
}

bool run_apart(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}\n", error.what());
      _exit(1);
    }
    std::fflush(stdout);
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    std::perror("cannot start a process");
    return false;
  }
  if (WIFSIGNALED(status)) fmt::print(stderr, "{}\n", strsignal(WTERMSIG(status)));
  return status == 0;
}

}  // namespace tilery::bench
