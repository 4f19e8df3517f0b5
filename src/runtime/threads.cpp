#include "runtime/threads.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <exception>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "runtime/crew.h"
#include "runtime/environment.h"
#include "runtime/linux/control_groups.h"
#include "runtime/linux/system.h"
#include "runtime/supervision.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery {
namespace {

constexpr int max_threads = 1024;

/// 0 until it is first asked for or set.
constinit std::atomic<int> chosen_count = 0;

std::optional<int> parse_thread_count(std::string_view text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > max_threads) {
    return std::nullopt;
  }
  return count;
}

int default_count() {
  if (const auto text = runtime::environment_variable("TILERY_THREADS")) {
    if (const auto count = parse_thread_count(*text)) return *count;
    fail<ValueError>("TILERY_THREADS must be a whole number from 1 to {}, not '{}'", max_threads,
                     *text);
  }
  // It lists a count for each level of nesting. Its faults are for OpenMP to report.
  const std::string levels = runtime::environment_variable("OMP_NUM_THREADS").value_or("");
  const int wanted = parse_thread_count(levels.substr(0, levels.find(','))).value_or(max_threads);
  return static_cast<int>(
      std::min<std::int64_t>({runtime::core_count().value_or(max_threads), wanted,
                              runtime::cpu_quota().value_or(max_threads)}));
}

/// Consecutive tasks. A thread does those of its own share first, so that it reads on in memory.
struct alignas(64) Share {
  std::atomic<std::int64_t> next;
  std::int64_t end;
};

struct Workers {
  explicit Workers(int count) : shares(count), crew(count) {}

  std::vector<Share> shares;
  runtime::Crew crew;
};

/// It serves one caller at a time: the one that set `taken`.
struct Pool {
  std::atomic<bool> taken = false;
  Workers* workers = nullptr;
  int forks = 0;

  void resize(int count) {
    if (workers != nullptr && std::ssize(workers->shares) == count) return;
    delete std::exchange(workers, nullptr);
    workers = new Workers(count);
  }

  /// The child of a fork has none of the threads, so it can neither use nor join them.
  void abandon() {
    workers = nullptr;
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
  void run_on(Workers& workers, std::int64_t count) {
    forks_at_start_ = pool.forks;
    const auto used = std::min(std::ssize(workers.shares), count);
    for (std::int64_t i = 0; i < used; ++i) {
      const auto [offset, size] = kernel::partition(count, used, i);
      workers.shares[i].next.store(offset, std::memory_order_relaxed);
      workers.shares[i].end = offset + size;
    }
    shares_ = std::span(workers.shares).first(used);
    workers.crew.share(
        static_cast<int>(used), [this](int member) { run_shares(member); },
        [this] {
          keep_going();
          check_workers();
        });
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

  void check_workers() const {
    if (!has_lost_workers()) return;
    // Only unwinding gets past the wait for them.
    finish();
    fail<DeviceError>(
        "the process was forked while this work ran on several threads, so only the parent can "
        "finish it");
  }

  void run_shares(int member) {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(member + i) % shares_.size()];
      while (share.next < share.end && !is_stopped_) {
        if (const auto number = share.next++; number < share.end) run(number);
        check_workers();
      }
    }
  }

  const std::function<void(std::int64_t)>& task_;
  std::span<Share> shares_;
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
    struct Release {
      ~Release() { pool.taken = false; }
    };
    const Release release;
    pool.resize(threads);
    loop.run_on(*pool.workers, count);
  }
  loop.finish();
}

bool runtime::keep_going() { return Loop::current->keep_going(); }

}  // namespace tilery
