#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <atomic>
#include <cstdint>
#include <functional>

#include "runtime/threads.h"

namespace tilery::linalg {

#ifdef __x86_64__
/// While one lives, its thread flushes subnormal results to zero, or does not. They are nothing
/// beside a scaled matrix, but vectors decay into them, and Intel's processors take a hundred
/// cycles for each. Only arithmetic that goes through memory is sure to stay on its side.
class FlushToZero {
 public:
  explicit FlushToZero(bool is_on = true) { set(is_on ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF); }
  ~FlushToZero() { set(before_); }
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;

 private:
  static void set(unsigned mode) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (_MM_GET_FLUSH_ZERO_MODE() != mode) _MM_SET_FLUSH_ZERO_MODE(mode);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  unsigned before_ = _MM_GET_FLUSH_ZERO_MODE();
};
#else
/// ARM's processors compute with subnormal numbers at full speed.
struct FlushToZero {
  explicit FlushToZero(bool /*is_on*/ = true) {}
};
#endif

/// `parallel_for` for a thread that flushes. So do the tasks, and the supervisor does not.
inline void flushing_parallel_for(int count, const std::function<void(int)>& task) {
  const FlushToZero not_here(false);
  runtime::parallel_for(count, [&](std::int64_t number) {
    const FlushToZero flush;
    task(static_cast<int>(number));
  });
}

}  // namespace tilery::linalg
