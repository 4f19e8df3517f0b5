#include "cuda/held_buffers.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "core/checked.h"

namespace tilery::cuda {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_entries = 256;
constexpr std::int64_t max_bytes = std::int64_t{1} << 30;
/// Whatever their bytes: one evaluation runs while the host queues the next.
constexpr std::size_t min_entries = 2;
constexpr std::int64_t max_unmarked_bytes = 4 << 20;
constexpr std::int64_t max_unmarked_entries = 16;
constexpr auto watch_interval = 10ms;

constinit std::atomic<bool> is_exiting = false;
constinit std::atomic<int> busy_watchers = 0;

/// Keeps watchers from the driver and from owners while the process takes itself apart. The wait
/// is bounded, since a watcher may have been halted, or put to sleep by an exiting interpreter.
void stop_watchers() {
  is_exiting = true;
  for (int waited = 0; busy_watchers > 0 && waited < 200; ++waited) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

void HeldBuffers::add(std::vector<runtime::BufferPtr> buffers) {
  Entry entry{.done = nullptr, .buffers = std::move(buffers)};
  for (const auto& buffer : entry.buffers) {
    entry.bytes = std::min(saturating_add(entry.bytes, buffer->bytes), max_bytes);
  }
  const std::lock_guard lock(mutex_);
  bytes_ += entry.bytes;
  unmarked_bytes_ += std::max(entry.bytes, max_unmarked_bytes / max_unmarked_entries);
  entries_.push_back(std::move(entry));
  if (unmarked_bytes_ >= max_unmarked_bytes) mark_last();
  if (is_watched_) return;
  // Registered after the driver has started, and so run before it stops.
  [[maybe_unused]] static const int registered = std::atexit(stop_watchers);
  std::thread(&HeldBuffers::watch, this).detach();
  is_watched_ = true;
}

void HeldBuffers::mark() {
  const std::lock_guard lock(mutex_);
  mark_last();
}

void HeldBuffers::mark_last() {
  if (entries_.empty() || entries_.back().done != nullptr) return;
  unmarked_bytes_ = 0;
  try {
    entries_.back().done = queue_.mark();
  } catch (const Error&) {
    entries_.back().done = nullptr;
  }
}

void HeldBuffers::drop_finished() {
  if (runtime::ForkGuard::is_held()) return;
  // Declared before the lock, so that it is destroyed outside it.
  std::vector<Entry> finished;
  const std::lock_guard lock(mutex_);
  while (true) {
    const auto marked =
        std::ranges::find_if(entries_, [](const Entry& e) { return e.done != nullptr; });
    if (marked == entries_.end() || !queue_.has_passed(marked->done)) return;
    bytes_ -= entries_.front().bytes;
    finished.push_back(std::move(entries_.front()));
    entries_.pop_front();
  }
}

void HeldBuffers::limit() {
  poll_until([&] {
    drop_finished();
    const std::lock_guard lock(mutex_);
    return entries_.size() < min_entries || entries_.back().done == nullptr ||
           (entries_.size() < max_entries && bytes_ < max_bytes);
  });
}

void HeldBuffers::watch() {
  for (bool has_work = true; has_work;) {
    std::this_thread::sleep_for(watch_interval);
    ++busy_watchers;
    has_work = !is_exiting;
    if (has_work) {
      // Asking an event would otherwise spoil a graph that another thread is capturing.
      CaptureMode mode = CaptureMode::relaxed;
      driver().exchange_capture_mode.attempt(&mode);
      mark();
      drop_finished();
      const std::lock_guard lock(mutex_);
      // A GPU that gives no event has failed.
      has_work = is_watched_ = !entries_.empty() && (unmarked_bytes_ > 0 || entries_.back().done);
    }
    --busy_watchers;
  }
}

}  // namespace tilery::cuda
