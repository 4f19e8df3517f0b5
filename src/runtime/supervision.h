#pragma once

#include <cstdint>
#include <functional>

#include "core/immovable.h"

// Calls the hooks of `set_supervisor`, but never while the thread holds a ForkGuard or a Mutex.
namespace tilery::runtime {

/// Surrounds what compiles, runs, copies much or waits. Only a thread's outermost one counts.
/// Other threads may rebind the caller's tensors meanwhile, so copy those handles first.
class Work : Immovable {
 public:
  Work();
  ~Work();

 private:
  bool is_outermost_ = false;
};

/// Surrounds the user's code, whose own calls of Tilery are no part of this thread's Work.
class OutsideWork : Immovable {
 public:
  OutsideWork();
  ~OutsideWork();

 private:
  bool was_working_;
  void* state_;
};

/// Surrounds what must not stop half done, and takes a few passes over memory at most.
class Uninterrupted : Immovable {
 public:
  Uninterrupted();
  ~Uninterrupted();
};

/// Ends this thread's Work for a while, so that an interpreter holds its lock and does not fork.
class PausedWork : Immovable {
 public:
  PausedWork();
  ~PausedWork();

 private:
  bool has_paused_;
};

/// Whether `allow_interruption` could ever throw here.
bool is_interruptible();

/// Asks the supervisor if that is due. It may throw, call Tilery or fork.
void allow_interruption();

/// Calls `copy` for pieces of [0, bytes), as Work that can be interrupted between them. All but the
/// last are a multiple of any element's size.
void copy_in_pieces(std::int64_t bytes,
                    const std::function<void(std::int64_t offset, std::int64_t size)>& copy);

}  // namespace tilery::runtime
