#include "kernels/linalg/cpu/openblas.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/fork.h"
#include "runtime/supervision.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

/// What a thread gets between two chances to be interrupted: some 30 ms.
constexpr std::int64_t cost_at_a_time = 1 << 25;
/// What a thread takes from the common counter at once.
constexpr std::int64_t cost_of_a_turn = 1 << 14;
/// The call itself, for the smallest problem.
constexpr std::int64_t least_cost = 1 << 8;

std::vector<std::string> openblas_paths() {
  std::vector<std::string> paths = runtime::wheel_paths({"libscipy_openblas.so"});
  paths.emplace_back("libopenblas.so.0");
  return paths;
}

/// OpenBLAS has fixed tables of work space, for its own threads and as many callers. Past them it
/// warns, and then crashes. A build without threads names no number, and may have no locks.
int max_callers_of(std::string_view configuration) {
  constexpr std::string_view key = "MAX_THREADS=";
  int count = 1;
  if (const auto at = configuration.find(key); at != std::string_view::npos) {
    std::from_chars(configuration.begin() + at + key.size(), configuration.end(), count);
  }
  return count;
}

// OpenBLAS ends its threads before a fork, and starts them again. But a fork that began while it
// was loading runs no handler as late as its own, so that child would wait for threads in vain.
constinit std::atomic<bool> is_openblas_loaded = false;
constinit bool has_lost_its_threads = false;
[[maybe_unused]] const int openblas_follows_fork =
    pthread_atfork(nullptr, nullptr, [] { has_lost_its_threads = is_openblas_loaded; });

struct OpenBlas {
  runtime::Library library{openblas_paths(), "linear algebra at this size needs OpenBLAS"};
  /// The wheel's build starts every name with this.
  std::string prefix = library.find_optional("scipy_openblas_get_config").address ? "scipy_" : "";
  const char* (*configuration)() = find("openblas_get_config");
  int (*get_threads)() = find("openblas_get_num_threads");
  void (*set_threads)(int) = find("openblas_set_num_threads");
  int max_callers = max_callers_of(configuration());

  OpenBlas() {
    is_openblas_loaded = true;
    pthread_atfork(nullptr, nullptr, [] { has_lost_its_threads = false; });
  }

  runtime::Library::Address find(const char* name) const {
    return library.find((prefix + name).c_str());
  }
};

const OpenBlas& openblas() {
  // Until the load is over, a fork would run OpenBLAS's handler before it waits for our guards.
  std::optional<runtime::PausedWork> no_fork;
  if (!is_openblas_loaded) no_fork.emplace();
  const runtime::ForkGuard while_loading;
  static const OpenBlas loaded;
  return loaded;
}

}  // namespace

runtime::Library::Address find_in_openblas(const char* name) { return openblas().find(name); }

void with_openblas(int threads, const std::function<void()>& work) {
  const OpenBlas& blas = openblas();
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  struct Restore {
    const OpenBlas& blas;
    int before = blas.get_threads();
    ~Restore() { blas.set_threads(before); }
  };
  const Restore restore{blas};
  blas.set_threads(has_lost_its_threads ? 1 : threads);
  work();
}

int openblas_workers(std::int64_t count) {
  const int most = std::min(thread_count(), openblas().max_callers);
  // Threads gain more on separate problems than together on one.
  if (count * 4 < most) return 1;
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, most));
}

void share_openblas(int workers, std::int64_t count, std::int64_t cost,
                    const std::function<void(int worker, std::int64_t i)>& task,
                    std::int64_t cost_per_thread) {
  cost = std::max(cost, least_cost);
  const auto threads =
      std::clamp<std::int64_t>(cost / cost_per_thread, 1, workers == 1 ? thread_count() : 1);
  const auto at_a_time = workers * kernel::tile_count(cost_at_a_time, cost);
  const auto turn = kernel::tile_count(cost_of_a_turn, cost);
  for (std::int64_t round = 0; round < kernel::tile_count(count, at_a_time); ++round) {
    runtime::allow_interruption();
    const kernel::Piece<std::int64_t> piece = kernel::tile_at(count, at_a_time, round);
    const auto turns = kernel::tile_count(piece.size, turn);
    std::atomic<std::int64_t> next = 0;
    with_openblas(static_cast<int>(threads), [&] {
      runtime::parallel_for(std::min<std::int64_t>(workers, turns), [&](std::int64_t worker) {
        for (auto t = next++; t < turns; t = next++) {
          const auto [first, size] = kernel::tile_at(piece.size, turn, t);
          for (auto i = first; i < first + size; ++i)
            task(static_cast<int>(worker), piece.offset + i);
        }
      });
    });
  }
}

}  // namespace tilery::linalg
