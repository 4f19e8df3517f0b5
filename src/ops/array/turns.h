#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "core/immovable.h"

namespace tilery::ops {

/// Threads that hold an interpreter's lock take turns at something, in order, though each may let
/// go of that lock in its turn.
class Turns : Immovable {
 public:
  class Turn : Immovable {
   public:
    explicit Turn(Turns& turns);
    ~Turn();

   private:
    /// Null if this thread has the turn already, as in a signal's handler.
    Turns* turns_ = nullptr;
    std::uint32_t number_ = 0;
  };

  /// A turn that leaves things half done for a while. Code that interrupts it, as a signal's
  /// handler does, may only read them: another change throws.
  class Change : Immovable {
   public:
    explicit Change(Turns& turns);
    ~Change() { turns_.is_changing_ = false; }

   private:
    Turn turn_;
    Turns& turns_;
  };

  /// Whether this thread is in a `Change`.
  bool is_changing_here() const;
  bool are_done() const { return given_ == done_.load(std::memory_order_relaxed); }
  void wait() {
    if (!are_done()) const Turn last(*this);
  }

 private:
  std::uint32_t given_ = 0;
  std::atomic<std::uint32_t> done_ = 0;
  std::thread::id thread_in_turn_;
  bool is_changing_ = false;
  /// How many forks lay behind the process when the last turn was given.
  int forks_ = 0;
};

}  // namespace tilery::ops
