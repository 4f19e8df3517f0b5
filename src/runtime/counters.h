#pragma once

#include <atomic>
#include <cstdint>

namespace tilery::runtime {

/// What `stats()` reports.
struct Counters {
  std::atomic<std::int64_t> compiles;
  std::atomic<std::int64_t> disk_hits;
  std::atomic<std::int64_t> launches;
  std::atomic<std::int64_t> plans;
  std::atomic<std::int64_t> plan_hits;
  std::atomic<std::int64_t> compile_nanoseconds;
  std::atomic<std::int64_t> bytes_in_use;
  std::atomic<std::int64_t> peak_bytes;

  /// Negative for a release.
  void note_allocation(std::int64_t bytes);
};

Counters& counters();

}  // namespace tilery::runtime
