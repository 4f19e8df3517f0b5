#pragma once

#include <cstdint>
#include <functional>

// Calls the hooks of `set_supervisor`, but never while the thread holds a ForkGuard or a Mutex.
namespace tilery::runtime {

/// Surrounds what compiles, runs, copies much or waits. Only a thread's outermost one counts.
/// Other threads may rebind the caller's tensors meanwhile, so copy those handles first.
class Work {
 public:
  Work();
  ~Work();
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

 private:
  bool is_outermost_ = false;
};

/// Surrounds the user's code, whose own calls of Tilery are no part of this thread's Work.
class OutsideWork {
 public:
  OutsideWork();
  ~OutsideWork();
  OutsideWork(const OutsideWork&) = delete;
  OutsideWork& operator=(const OutsideWork&) = delete;

 private:
  bool was_working_;
  void* state_;
};

/// Surrounds what must not stop half done, and takes a few passes over memory at most.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
};

/// Ends this thread's Work for a while, so that an interpreter holds its lock and does not fork.
class PausedWork {
 public:
  PausedWork();
  ~PausedWork();
  PausedWork(const PausedWork&) = delete;
  PausedWork& operator=(const PausedWork&) = delete;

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
