#pragma once

#include <mutex>

#include "core/immovable.h"

namespace tilery::runtime {

/// While one exists, `fork` in another thread waits, so a child never inherits a lock that was
/// taken in its scope, be it ours, a library's or that of a static variable. Guards nest, and do
/// not exclude each other. Their scope must not wait for a thread that has yet to take one.
/// `halt_other_threads` waits for them likewise, and lets no other thread take one again.
class ForkGuard : Immovable {
 public:
  ForkGuard() { enter(); }
  ~ForkGuard() { leave(); }

  /// Whether the calling thread is in the scope of one, or holds a Mutex.
  static bool is_held();

  /// Makes `fork` wait for guards before it runs any handler that is registered by now. That of
  /// OpenBLAS, for one, ends the threads that a guarded call is waiting for.
  static void precede_fork_handlers();

 private:
  friend class Mutex;

  static void enter();
  static void leave();
};

/// A mutex that the child of a fork finds unlocked, with the data that it protects in order.
class Mutex {
 public:
  void lock() {
    ForkGuard::enter();
    mutex_.lock();
  }

  void unlock() {
    mutex_.unlock();
    ForkGuard::leave();
  }

 private:
  std::mutex mutex_;
};

}  // namespace tilery::runtime
