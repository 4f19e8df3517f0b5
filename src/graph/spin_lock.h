#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace tilery::graph {

/// A lock for a few instructions. The child of a fork finds it free, even if another thread of the
/// parent held it. So readers need no ForkGuard; writers do, or the child may see half a change.
class SpinLock {
 public:
  void lock() {
    while (holder_.exchange(generation, std::memory_order_acquire) == generation) {
      std::this_thread::yield();
    }
  }

  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  /// One more than the parent's. It changes only while the process has a single thread.
  static std::uint32_t generation;
  static const int generation_follows_fork;

  /// The generation of the process that took it, or 0.
  std::atomic<std::uint32_t> holder_ = 0;
};

}  // namespace tilery::graph
