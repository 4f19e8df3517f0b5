#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace tilery::bench {

struct TimingOptions {
  /// Runs before each call, off the clock.
  std::function<void()> prepare = [] {};
  double enough_seconds = 0.3;
};

double time_call(const std::function<void()>& work);

/// The seconds that calls of `work` took after a warm-up, shortest first.
std::vector<double> time_calls(const std::function<void()>& work,
                               const TimingOptions& options = {});
double median_seconds(const std::function<void()>& work, const TimingOptions& options = {});

/// Touched and on huge pages, as Tilery's own buffers are.
std::shared_ptr<void> allocate_pages(std::size_t bytes);

/// The most memory that this process has had resident.
std::int64_t peak_resident_bytes();

/// Runs `work` in a process of its own, which starts with empty caches and its own peak of memory.
/// On failure, says why on stderr and returns false.
bool run_apart(const std::function<void()>& work);

/// Memory through which such a process can hand back a result.
std::shared_ptr<void> allocate_shared_pages(std::size_t bytes);

}  // namespace tilery::bench
