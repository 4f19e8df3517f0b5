#include "cuda/queue.h"

#include <chrono>
#include <thread>
#include <utility>

#include "runtime/fork.h"
#include "runtime/supervision.h"

namespace tilery::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A wait spins, as the driver's own does, until a nap is too short to matter.
constexpr auto spinning_time = 100ms;
constexpr auto nap = 200us;
/// Asking the stream is cheaper than an event, but other threads could keep it busy for ever.
constexpr auto time_without_event = 1ms;

constinit thread_local const Queue::Detour* innermost_detour = nullptr;

bool is_captured(Stream stream) {
  int status = 0;
  driver().capture_status(stream, &status);
  return status != 0;
}

Status push(Context context) {
  const runtime::ForkGuard halted_threads_stop_here;
  return driver().push_context.attempt(context);
}

}  // namespace

ContextScope::ContextScope(Context context) { check(push(context), "cuCtxPushCurrent"); }

ContextScope::~ContextScope() {
  Context popped = nullptr;
  driver().pop_context.attempt(&popped);
}

void release_in(Context context, const std::function<void(const Driver&)>& release) {
  if (driver_lost_to_fork() || push(context) != Status::success) return;
  release(driver());
  driver().pop_context.attempt(&context);
}

void poll_until(const std::function<bool()>& is_done) {
  const runtime::Work waiting;
  for (const auto start = Clock::now(); !is_done();) {
    runtime::allow_interruption();
    if (Clock::now() - start > spinning_time) std::this_thread::sleep_for(nap);
  }
}

Queue::Queue(int device) {
  driver().retain_primary_context(&context, device);
  const ContextScope scope(context);
  // With no flags, the stream's work is ordered with the user's on the legacy default stream.
  driver().create_stream(&stream, 0);
}

Queue::Detour::Detour(const Queue& queue, Stream stream)
    : queue_(queue), stream_(stream), outer_(std::exchange(innermost_detour, this)) {}

Queue::Detour::~Detour() { innermost_detour = outer_; }

Stream Queue::current() const {
  const Detour* const detour = innermost_detour;
  return detour != nullptr && &detour->queue_ == this ? detour->stream_ : stream;
}

bool Queue::is_in_order_with(Stream other) const {
  // Handles 0 and 1 name the legacy default stream.
  return other == stream || reinterpret_cast<std::uintptr_t>(other) <= 1;
}

bool Queue::is_recording() const {
  const ContextScope scope(context);
  return is_captured(current());
}

Queue::Mark Queue::mark() const {
  const ContextScope scope(context);
  Event event = nullptr;
  driver().create_event(&event, EventFlags::disable_timing);
  Mark mark(event, [this](Event spent) {
    release_in(context, [&](const Driver& api) { api.destroy_event.attempt(spent); });
  });
  driver().record_event(event, current());
  return mark;
}

bool Queue::has_passed(const Mark& mark) const {
  Status status = Status::success;
  release_in(context, [&](const Driver& api) { status = api.query_event.attempt(mark.get()); });
  return status != Status::not_ready;
}

void Queue::refuse_capture() const {
  if (is_on_detour() || !is_captured(stream)) return;
  fail<DeviceError>("a CUDA graph cannot capture Tilery's work, but for a compiled function's");
}

void Queue::wait() const {
  if (is_on_detour() && is_recording()) {
    fail<DeviceError>(
        "a CUDA graph cannot capture this function, since the host has to read a result on the "
        "way: a condition, or the scale of large matrices");
  }
  const runtime::Work waiting;
  Mark end;
  if (runtime::is_interruptible()) {
    poll_until([&, start = Clock::now()] {
      if (!end && Clock::now() - start > time_without_event) end = mark();
      if (end) return has_passed(end);
      const ContextScope scope(context);
      return driver().query_stream.attempt(current()) != Status::not_ready;
    });
  }
  // Even when all is done, this reports a kernel's failure and lets the pool shrink.
  const ContextScope scope(context);
  refuse_capture();
  if (end) return driver().synchronize_event(end.get());
  driver().synchronize(current());
}

void Queue::make_wait(Stream other) const {
  if (is_in_order_with(other)) return;
  const ContextScope scope(context);
  driver().wait_for_event(other, mark().get(), 0);
}

bool Queue::follow_all_streams() const {
  bool follows = false;
  release_in(context, [&](const Driver& api) {
    Event event = nullptr;
    if (api.record_context != nullptr &&
        api.create_event.attempt(&event, EventFlags::disable_timing) == Status::success) {
      follows = api.record_context(context, event) == Status::success &&
                api.wait_for_event.attempt(stream, event, 0) == Status::success;
      api.destroy_event.attempt(event);
    }
    follows = follows || api.synchronize_context.attempt() == Status::success;
  });
  return follows;
}

}  // namespace tilery::cuda
