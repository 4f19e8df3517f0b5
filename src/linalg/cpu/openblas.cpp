#include "linalg/cpu/openblas.h"

#include <algorithm>
#include <atomic>
#include <mutex>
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

struct OpenBlas {
  runtime::Library library{openblas_paths(), "linear algebra at this size needs OpenBLAS"};
  /// The wheel's build starts every name with this.
  std::string prefix = library.find_optional("scipy_openblas_get_config").address ? "scipy_" : "";
};

}  // namespace

runtime::Library::Address find_in_openblas(const char* name) {
  static const OpenBlas blas;
  return blas.library.find((blas.prefix + name).c_str());
}

void with_openblas(int threads, const std::function<void()>& work) {
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  struct Threads {
    int (*get)() = find_in_openblas("openblas_get_num_threads");
    void (*set)(int) = find_in_openblas("openblas_set_num_threads");
  };
  static const Threads count;
  struct Restore {
    int before = count.get();
    ~Restore() { count.set(before); }
  };
  const Restore restore;
  count.set(threads);
  work();
}

int openblas_workers(std::int64_t count) {
  // Threads gain more on separate problems than together on one.
  if (count * 4 < thread_count()) return 1;
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, thread_count()));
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
