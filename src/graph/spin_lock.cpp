#include "graph/spin_lock.h"

#include <pthread.h>

#include <thread>

namespace tilery::graph {
namespace {

/// One more than the parent's. It changes only while the process has a single thread.
constinit std::uint32_t generation = 1;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

void SpinLock::lock() {
  while (holder_.exchange(generation, std::memory_order_acquire) == generation) {
    std::this_thread::yield();
  }
}

}  // namespace tilery::graph
