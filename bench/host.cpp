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

std::vector<double> time_calls(const std::function<void()>& work) {
  constexpr std::size_t fewest_calls = 5;
  constexpr double enough_seconds = 0.3;
  work();
  std::vector<double> times;
  for (double total = 0; times.size() < fewest_calls || total < enough_seconds;) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    total += times.emplace_back(taken.count());
  }
  std::ranges::sort(times);
  return times;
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
