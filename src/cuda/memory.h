#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "cuda/held_buffers.h"
#include "runtime/stage.h"

namespace tilery::cuda {

/// A GPU's private stream-ordered pool, and the way back for memory that other libraries have used.
/// It is never destroyed.
class Memory {
 public:
  Memory(int index, int device, const Queue& queue, HeldBuffers& held);

  runtime::BufferPtr allocate(std::int64_t bytes);

  /// When the result is dropped, `buffer` is *returned*: streams unknown to us may still use it.
  std::shared_ptr<const void> lend(runtime::BufferPtr buffer);

  /// Frees what was returned, in an order with all those streams.
  void take_back_returned() { take_back(0); }

  /// Waits for the GPU, and gives the system all that no tensor holds.
  void release_cached();

 private:
  void* take(std::int64_t bytes);
  void give_back(void* data, std::int64_t bytes, Stream stream);
  /// Null if there is none of that size.
  void* take_spare(std::int64_t bytes);
  /// False if the block cannot be a spare.
  bool keep_spare(void* data, std::int64_t bytes, Stream stream);
  void give_back_spares();
  /// With the context current.
  void note_allocation(std::int64_t bytes);
  void note_return(runtime::BufferPtr buffer);
  void take_back(std::int64_t if_more_than_bytes);

  int index_;
  const Queue& queue_;
  HeldBuffers& held_;
  /// Null on a GPU without pools, such as some virtual ones. Each free then waits for the stream.
  MemoryPool pool_ = nullptr;
  std::size_t total_bytes_ = 0;
  std::atomic<std::int64_t> bytes_in_use_ = 0;
  std::atomic<std::uint64_t> release_threshold_ = 0;

  runtime::Mutex mutex_;
  std::vector<runtime::BufferPtr> returned_;
  std::atomic<std::int64_t> returned_bytes_ = 0;

  /// Small blocks that were freed in the order of the queue's stream, by their size. The pool would
  /// take as long over each as a short kernel runs.
  runtime::Mutex spare_mutex_;
  std::multimap<std::int64_t, void*> spares_;
  std::int64_t spare_bytes_ = 0;
};

/// Pinned memory and a stream of its own, for `twin`, which was allocated on `queue`.
std::unique_ptr<runtime::Stage> make_stage(const Queue& queue, runtime::BufferPtr twin);

}  // namespace tilery::cuda
