#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "core/immovable.h"

namespace tilery::runtime {

/// Threads that join in one caller's work at a time. Unlike those of the usual pools, a thread that
/// is late is not waited for, and an idle one soon sleeps. So the cores can be shared with another
/// pool, such as OpenBLAS's or PyTorch's.
class Crew : Immovable {
 public:
  using Work = std::function<void(int member)>;

  /// The caller is member 0. There are fewer if the system refuses a thread.
  explicit Crew(int members);
  ~Crew();

  /// Calls `work` here, and on each thread that arrives before that call returns. It wakes enough
  /// to make `wanted` members. `while_waiting` is called until they too have returned.
  void share(int wanted, const Work& work, const std::function<void()>& while_waiting);

 private:
  static constexpr std::uint32_t closed = 1U << 31U;

  void serve(int member);
  void await_round_after(std::uint32_t round);
  void begin_round(int sleepers_to_wake);
  bool enter();

  alignas(64) std::atomic<std::uint32_t> round_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> is_dismissed_ = false;
  /// `closed`, plus the number of threads in `work_`.
  alignas(64) std::atomic<std::uint32_t> door_ = closed;
  const Work* work_ = nullptr;
  std::vector<std::thread> threads_;
};

}  // namespace tilery::runtime
