#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "cuda/queue.h"
#include "runtime/buffer.h"
#include "runtime/fork.h"

namespace tilery::cuda {

/// Borrowed buffers that queued work still uses. Later calls drop those that are done with, and a
/// thread does so when no calls come. It is never destroyed.
class HeldBuffers {
 public:
  explicit HeldBuffers(const Queue& queue) : queue_(queue) {}

  /// Holds them until all that is queued now is done. It neither waits nor throws a GPU's failure.
  void add(std::vector<runtime::BufferPtr> buffers);

  /// Lets `drop_finished` know of all that is held once what is queued now is done.
  void mark();

  /// Does nothing under a lock, since owners are the user's code.
  void drop_finished();

  /// Waits while too much is held, so that a loop cannot run far ahead of the GPU.
  void limit();

 private:
  struct Entry {
    /// Most small ones have none, as an event costs as much as a launch. A later one's stands in.
    Queue::Mark done;
    std::vector<runtime::BufferPtr> buffers;
    std::int64_t bytes = 0;
  };

  void mark_last();
  void watch();

  const Queue& queue_;
  runtime::Mutex mutex_;
  std::deque<Entry> entries_;
  std::int64_t bytes_ = 0;
  /// Since the last mark. A small entry counts as more than it is.
  std::int64_t unmarked_bytes_ = 0;
  bool is_watched_ = false;
};

}  // namespace tilery::cuda
