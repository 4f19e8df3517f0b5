#include "runtime/threads.h"

#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <atomic>
#include <charconv>
#include <cstdint>

#include "core/fail.h"
#include "runtime/environment.h"
#include "tilery/evaluation.h"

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
  }
};

constinit Pool pool;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { pool.abandon(); });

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
  // If the pool is taken the cores are busy anyway, and a task that waited for it would hang.
  if (count <= 1 || threads == 1 || pool.taken.exchange(true)) {
    for (std::int64_t i = 0; i < count; ++i) task(i);
    return;
  }
  pool.resize(threads);
  auto* callable = &task;
  pthreadpool_parallelize_1d(
      pool.workers,
      [](void* context, std::size_t i) {
        (**static_cast<decltype(callable)*>(context))(static_cast<std::int64_t>(i));
      },
      static_cast<void*>(&callable), static_cast<std::size_t>(count), pool.flags);
  pool.taken = false;
}

}  // namespace tilery
