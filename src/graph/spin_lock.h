#pragma once

#include <atomic>
#include <cstdint>

namespace tilery::graph {

/// A lock for a few instructions. The child of a fork finds it free, even if another thread of the
/// parent held it. So readers need no ForkGuard; writers do, or the child may see half a change.
class SpinLock {
 public:
  void lock();
  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  /// The generation of the process that took it, or 0.
  std::atomic<std::uint32_t> holder_ = 0;
};

}  // namespace tilery::graph
