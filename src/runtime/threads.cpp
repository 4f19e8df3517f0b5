#include "runtime/threads.h"

#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <atomic>
#include <charconv>
#include <cstdint>
#include <exception>
#include <thread>
#include <utility>

#include "core/fail.h"
#include "runtime/environment.h"
#include "runtime/supervision.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery {
namespace {

constexpr int max_threads = CPU_SETSIZE;

/// 0 until it is first asked for or set.
constinit std::atomic<int> chosen_count = 0;

int core_count() {
  cpu_set_t cores;
  // It fails only on a machine with more cores than the set holds.
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : max_threads;
}

int default_count() {
  const auto text = runtime::environment_variable("TILERY_THREADS");
  if (!text) return core_count();
  int count = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, count).ptr != end || count < 1 || count > max_threads) {
    fail<ValueError>("TILERY_THREADS must be a whole number from 1 to {}, not '{}'", max_threads,
                     *text);
  }
  return count;
}

/// The workers, who serve one caller at a time: the one that set `taken`.
struct Pool {
  std::atomic<bool> taken = false;
  pthreadpool_t workers = nullptr;
  int threads = 0;
  std::uint32_t flags = 0;
  int forks = 0;

  void resize(int count) {
    if (count == threads) return;
    pthreadpool_destroy(workers);
    workers = pthreadpool_create(static_cast<std::size_t>(count));
    threads = count;
    // An idle worker spins, which would keep a busy one off a core that they share.
    flags = count > core_count() ? PTHREADPOOL_FLAG_YIELD_WORKERS : 0;
  }

  /// The child of a fork has none of the threads, so it can neither use nor join them.
  void abandon() {
    workers = nullptr;
    threads = 0;
    taken = false;
    ++forks;
  }
};

constinit Pool pool;
[[maybe_unused]] const int pool_follows_fork =
    pthread_atfork(nullptr, nullptr, [] { pool.abandon(); });

/// One call of `parallel_for`.
class Loop {
 public:
  explicit Loop(const std::function<void(std::int64_t)>& task) : task_(task) {}

  void run_alone(std::int64_t count) {
    for (std::int64_t i = 0; i < count && !is_stopped_; ++i) run(i);
  }

  /// The caller has taken the pool.
  void run_on_pool(std::int64_t count) {
    // A stopped loop still steps through the rest of its wave.
    constexpr std::int64_t wave = 1 << 20;
    forks_at_start_ = pool.forks;
    for (std::int64_t i = 0; i < kernel::tile_count(count, wave) && !is_stopped_; ++i) {
      const auto [first, size] = kernel::tile_at(count, wave, i);
      first_ = first;
      pthreadpool_parallelize_1d(pool.workers, run_in_wave, this, static_cast<std::size_t>(size),
                                 pool.flags);
    }
  }

  bool keep_going() {
    if (!is_stopped_) attempt(runtime::allow_interruption);
    return !is_stopped_ && !has_lost_workers();
  }

  void finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  static inline constinit thread_local Loop* current = nullptr;

 private:
  template <class Action>
  void attempt(const Action& action) {
    try {
      action();
    } catch (...) {
      if (!is_stopped_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void run(std::int64_t number) {
    Loop* const outer = std::exchange(current, this);
    if (number > 0 ? keep_going() : !is_stopped_) attempt([&] { task_(number); });
    current = outer;
  }

  /// Whether the supervisor has forked in the middle of the loop, and this is the child.
  bool has_lost_workers() const { return forks_at_start_ >= 0 && forks_at_start_ != pool.forks; }

  static void run_in_wave(void* context, std::size_t i) {
    Loop& loop = *static_cast<Loop*>(context);
    loop.run(loop.first_ + static_cast<std::int64_t>(i));
    if (!loop.has_lost_workers()) return;
    // Only unwinding gets past the pool's wait for them.
    loop.finish();
    fail<DeviceError>(
        "the process was forked while this work ran on several threads, so only the parent can "
        "finish it");
  }

  const std::function<void(std::int64_t)>& task_;
  std::int64_t first_ = 0;
  int forks_at_start_ = -1;
  std::atomic<bool> is_stopped_ = false;
  std::exception_ptr failure_;
};

}  // namespace

int thread_count() {
  int count = chosen_count;
  if (count == 0) chosen_count.compare_exchange_strong(count, default_count());
  return chosen_count;
}

void set_thread_count(int count) {
  if (count < 1 || count > max_threads) {
    fail<ValueError>("set_thread_count: the count must be from 1 to {}, not {}", max_threads,
                     count);
  }
  chosen_count = count;
}

void runtime::parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  const int threads = thread_count();
  Loop loop(task);
  // If the pool is taken the cores are busy anyway, and a task that waited for it would hang.
  if (count <= 1 || threads == 1 || pool.taken.exchange(true)) {
    loop.run_alone(count);
  } else {
    pool.resize(threads);
    loop.run_on_pool(count);
    pool.taken = false;
  }
  loop.finish();
}

void runtime::parallel_for_long(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (!is_interruptible()) return parallel_for(count, task);
  // Only the caller can ask the supervisor, and it cannot while it waits inside the pool. So each
  // thread gets one turn, in which it takes tasks, and the caller's lasts until all are done.
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> has_caller_begun = false;
  std::atomic<std::int64_t> next = 0;
  std::atomic<std::int64_t> done = 0;
  parallel_for(count == 1 ? 1 : thread_count(), [&](std::int64_t) {
    const bool is_caller = std::this_thread::get_id() == caller;
    if (is_caller) has_caller_begun = true;
    for (auto number = next++; number < count && keep_going(); number = next++) {
      task(number);
      ++done;
    }
    // A worker that left sooner could take the caller's turn too.
    while (done < count && (is_caller || !has_caller_begun) && keep_going()) {
      std::this_thread::yield();
    }
  });
}

bool runtime::keep_going() { return Loop::current->keep_going(); }

void runtime::rest_workers() {
  if (pool.taken.exchange(true)) return;
  pthreadpool_parallelize_1d(
      pool.workers, [](void*, std::size_t) {}, nullptr, static_cast<std::size_t>(pool.threads),
      PTHREADPOOL_FLAG_YIELD_WORKERS);
  pool.taken = false;
}

}  // namespace tilery
