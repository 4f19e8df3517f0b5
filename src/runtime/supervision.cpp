#include "runtime/supervision.h"

#include <ctime>
#include <utility>

#include "core/fail.h"
#include "runtime/fork.h"
#include "runtime/scratch.h"
#include "tilery/kernel/partition.h"
#include "tilery/supervisor.h"

namespace tilery {
namespace {

constexpr std::int64_t milliseconds_between_checks = 50;
constexpr std::int64_t piece_bytes = std::int64_t{32} << 20;

constinit Supervisor hooks;

struct ThreadState {
  bool is_working = false;
  /// What `begin_work` gave.
  void* state = nullptr;
  std::int64_t next_check = 0;
  int uninterrupted = 0;
};
constinit thread_local ThreadState this_thread;

/// The coarse clock costs a few nanoseconds.
std::int64_t milliseconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

void set_supervisor(const Supervisor& supervisor) {
  if ((supervisor.begin_work == nullptr) != (supervisor.end_work == nullptr)) {
    fail<ValueError>("set_supervisor: begin_work and end_work must be given together");
  }
  hooks = supervisor;
}

namespace runtime {

Work::Work() {
  if (this_thread.is_working || ForkGuard::is_held()) return;
  this_thread.state = hooks.begin_work != nullptr ? hooks.begin_work() : nullptr;
  this_thread.is_working = is_outermost_ = true;
}

Work::~Work() {
  if (!is_outermost_) return;
  this_thread.is_working = false;
  if (hooks.end_work != nullptr) hooks.end_work(this_thread.state);
}

OutsideWork::OutsideWork()
    : was_working_(std::exchange(this_thread.is_working, false)), state_(this_thread.state) {}

OutsideWork::~OutsideWork() {
  this_thread.is_working = was_working_;
  this_thread.state = state_;
}

Uninterrupted::Uninterrupted() { ++this_thread.uninterrupted; }
Uninterrupted::~Uninterrupted() { --this_thread.uninterrupted; }

PausedWork::PausedWork()
    : has_paused_(hooks.end_work != nullptr && this_thread.is_working && !ForkGuard::is_held()) {
  if (has_paused_) hooks.end_work(this_thread.state);
}

PausedWork::~PausedWork() {
  if (has_paused_) this_thread.state = hooks.begin_work();
}

bool is_interruptible() {
  return hooks.check != nullptr && this_thread.is_working && this_thread.uninterrupted == 0 &&
         !ForkGuard::is_held();
}

void allow_interruption() {
  if (!is_interruptible()) return;
  const std::int64_t now = milliseconds_now();
  if (now < this_thread.next_check) return;
  this_thread.next_check = now + milliseconds_between_checks;
  const OutsideWork outside;
  const ScratchAside of_a_paused_kernel;
  hooks.check(this_thread.state);
}

void copy_in_pieces(std::int64_t bytes,
                    const std::function<void(std::int64_t, std::int64_t)>& copy) {
  const Work work;
  // One large memcpy bypasses the caches, which its pieces may not.
  if (!is_interruptible()) return copy(0, bytes);
  for (std::int64_t i = 0; i < kernel::tile_count(bytes, piece_bytes); ++i) {
    allow_interruption();
    const auto [offset, size] = kernel::tile_at(bytes, piece_bytes, i);
    copy(offset, size);
  }
}

}  // namespace runtime
}  // namespace tilery
