#pragma once

#include <functional>
#include <memory>

#include "core/immovable.h"
#include "cuda/driver.h"

namespace tilery::cuda {

/// Makes a context current, and then gives the thread its own back.
class ContextScope : Immovable {
 public:
  explicit ContextScope(Context context);
  ~ContextScope();
};

/// For destructors. After a fork or at exit, the driver is gone and so is what it held.
void release_in(Context context, const std::function<void(const Driver&)>& release);

/// Asks until `is_done`, and lets the supervisor interrupt.
void poll_until(const std::function<bool()>& is_done);

/// A GPU's primary context, and the stream that all our work there goes through.
struct Queue {
  /// It may be dropped before it has happened.
  using Mark = std::shared_ptr<OpaqueEvent>;

  /// While it lives, this thread's work for a queue goes to another library's stream.
  class Detour : Immovable {
   public:
    Detour(const Queue& queue, Stream stream);
    ~Detour();

   private:
    friend Queue;

    const Queue& queue_;
    Stream stream_;
    const Detour* outer_;
  };

  explicit Queue(int device);
  /// Over a stream that somebody else owns.
  Queue(Context context, Stream stream) : context(context), stream(stream) {}

  /// The stream that this thread's work goes to.
  Stream current() const;
  bool is_on_detour() const { return current() != stream; }
  /// Whether work on `other` and on the stream runs in the order in which it was queued.
  bool is_in_order_with(Stream other) const;
  /// Whether another library captures that stream's work into a graph.
  bool is_recording() const;

  /// Happens once all that is queued now is done.
  Mark mark() const;
  /// Also true if the GPU has failed, since nothing runs then.
  bool has_passed(const Mark& mark) const;

  /// A DeviceError if another library has drawn our own stream into a graph that it is capturing:
  /// a replay would use memory that is long freed. The context must be current.
  void refuse_capture() const;

  /// The host waits for the stream, as long as the supervisor lets it.
  void wait() const;
  /// Later work on `other` waits for the stream.
  void make_wait(Stream other) const;

  /// Later work on the stream waits for what all streams of the context have now, also those that
  /// have been destroyed. With an old driver the host waits instead. False if that failed.
  bool follow_all_streams() const;

  Context context = nullptr;
  Stream stream = nullptr;
};

}  // namespace tilery::cuda
