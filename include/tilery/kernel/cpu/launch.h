#pragma once

#include "tilery/kernel/platform.h"

#if !TILERY_EMULATES_GROUPS
#error "tilery/kernel/cpu/launch.h needs a host compiler: include it from a .cpp file"
#endif

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tilery/kernel/cpu/scheduler.h"

namespace tilery::kernel {

struct CpuLaunch {
  int groups = 1;
  /// From 1 to 1024.
  int group_size = 1;
  /// Shuffles the order of each group's work-items, anew at each collective. Without it they run
  /// by rank.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// The most that run groups. 0 is one for each core.
  int threads = 0;
  /// Of each work-item: twice the most that a GPU gives one. Only pages that are used take memory.
  std::size_t stack_bytes = std::size_t{1} << 20;
};

namespace detail {

inline void require_within(const char* name, long long value, long long least, long long most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument(std::string("launch_on_cpu: ") + name + " must be from " +
                              std::to_string(least) + " to " + std::to_string(most) + ", not " +
                              std::to_string(value));
}

inline int thread_count(const CpuLaunch& launch) {
  // A stack and its guard are two mappings, of which Linux gives a process 65530.
  constexpr int most_stacks = 16384;
  const int cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return std::min({launch.threads == 0 ? cores : launch.threads, launch.groups,
                   most_stacks / launch.group_size});
}

inline void run_groups(const CpuLaunch& launch, const std::function<void()>& kernel) {
  require_within("groups", launch.groups, 0, INT32_MAX);
  require_within("group_size", launch.group_size, 1, 1024);
  require_within("threads", launch.threads, 0, INT32_MAX);
  require_within("stack_bytes", static_cast<long long>(launch.stack_bytes), 16 << 10, 1 << 30);
  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    try {
      Scheduler scheduler(launch.groups, launch.group_size, launch.stack_bytes, kernel);
      for (auto group = next++; group < launch.groups; group = next++) {
        scheduler.run(static_cast<unsigned>(group), launch.seed);
      }
    } catch (...) {
      next = launch.groups;
      throw;
    }
  };
  // The caller runs no group, so that its own group-local memory survives if it is a kernel.
  std::vector<std::future<void>> workers(thread_count(launch));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
}

}  // namespace detail

/// Calls `kernel(arguments...)` once for each work-item, and returns when all have. The work-items
/// of a group are fibres of one thread and take turns at collectives alone, so none may spin until
/// another has acted.
///
/// Throws a CollectiveError if a collective is reached by only part of its group, or from different
/// lines. That, or an exception from the kernel, unwinds the group's other work-items and starts no
/// more groups. So a `catch (...)` around a collective must throw again.
template <class Kernel, class... Arguments>
void launch_on_cpu(const CpuLaunch& launch, const Kernel& kernel, const Arguments&... arguments) {
  detail::run_groups(launch, [&] { kernel(arguments...); });
}

}  // namespace tilery::kernel
