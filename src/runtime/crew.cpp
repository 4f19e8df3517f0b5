#include "runtime/crew.h"

#include <chrono>
#include <climits>
#include <system_error>

#include "runtime/linux/system.h"

namespace tilery::runtime {
namespace {

/// Tells the processor that this thread is only waiting.
void relax() {
#ifdef __aarch64__
  asm volatile("isb");
#else
  __builtin_ia32_pause();
#endif
}

/// Spins, then lets others have the core, and in the end advises sleep.
class Patience {
 public:
  bool lasts() {
    using namespace std::chrono_literals;
    const auto waited = std::chrono::steady_clock::now() - start_;
    if (waited < 20us) {
      relax();
    } else {
      std::this_thread::yield();
    }
    // It spans the gap between an interpreter's calls, and is some times the cost of waking.
    return waited < 500us;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

Crew::Crew(int members) {
  threads_.reserve(members);
  try {
    for (int member = 1; member < members; ++member) {
      threads_.emplace_back(&Crew::serve, this, member);
    }
  } catch (const std::system_error&) {
    // Work never depends on a member's arrival.
    return;
  }
}

Crew::~Crew() {
  is_dismissed_ = true;
  begin_round(INT_MAX);
  for (std::thread& thread : threads_) thread.join();
}

void Crew::share(int wanted, const Work& work, const std::function<void()>& while_waiting) {
  work_ = &work;
  door_ = 0;
  begin_round(wanted - 1);
  work(0);
  door_ |= closed;
  for (Patience patience; door_ != closed; while_waiting()) {
    if (!patience.lasts()) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void Crew::serve(int member) {
  for (std::uint32_t round = round_; !is_dismissed_; round = round_) {
    if (enter()) {
      (*work_)(member);
      --door_;
    }
    await_round_after(round);
  }
}

bool Crew::enter() {
  for (std::uint32_t door = door_; (door & closed) == 0;) {
    if (door_.compare_exchange_weak(door, door + 1)) return true;
  }
  return false;
}

void Crew::await_round_after(std::uint32_t round) {
  for (Patience patience; round_ == round;) {
    if (patience.lasts()) continue;
    ++sleepers_;
    sleep_while_equal(round_, round);
    --sleepers_;
  }
}

void Crew::begin_round(int sleepers_to_wake) {
  ++round_;
  if (sleepers_ > 0) wake_sleepers(round_, sleepers_to_wake);
}

}  // namespace tilery::runtime
