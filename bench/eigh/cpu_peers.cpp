#include <fmt/core.h>
#include <pthreadpool.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "host.h"
#include "lapack.h"
#include "peers.h"
#include "tilery/evaluation.h"

namespace tilery::bench {
namespace {

std::optional<Lapack> loaded_mkl;

class Threaded final : public Solver {
 public:
  Threaded(const Matrices& matrices, Loop loop) : matrices_(matrices), loop_(std::move(loop)) {}

  /// With fewer matrices than threads, the library gets the threads if that is faster.
  Threaded(const Matrices& matrices, const Lapack& lapack, bool divide_and_conquer)
      : matrices_(matrices), loop_(lapack.loop(matrices, divide_and_conquer, 1)), in_place_(true) {
    if (!divide_and_conquer || matrices.count >= thread_count()) return;
    const auto time = [&] {
      return median_seconds([&] { run(1); },
                            {.prepare = [&] { prepare(1); }, .enough_seconds = 0.02});
    };
    const double side_by_side = time();
    const Loop alone = std::exchange(loop_, lapack.loop(matrices, true, thread_count()));
    in_turn_ = true;
    if (time() < side_by_side) return;
    loop_ = alone;
    in_turn_ = false;
  }

  void prepare(int /*calls*/) override {
    if (!in_place_) return;
    share_out([](const Matrices& part, void* /*values*/, void* vectors) {
      std::memcpy(vectors, part.data, part.count * part.matrix_bytes());
    });
  }
  void run(int /*calls*/) override { share_out(loop_); }
  Outputs outputs() const override { return {values_.get(), vectors_.get()}; }

 private:
  /// In several parts a thread, so that a thread that falls behind is helped out.
  void share_out(const Loop& loop) const {
    if (in_turn_ || matrices_.count == 1) return loop(matrices_, values_.get(), vectors_.get());
    static pthreadpool* const pool = pthreadpool_create(thread_count());
    auto task = [&](std::size_t first, std::size_t count) {
      Matrices part = matrices_;
      part.count = static_cast<std::int64_t>(count);
      part.data = static_cast<const std::byte*>(part.data) + first * part.matrix_bytes();
      loop(part, static_cast<std::byte*>(values_.get()) + first * part.value_bytes(),
           static_cast<std::byte*>(vectors_.get()) + first * part.matrix_bytes());
    };
    pthreadpool_parallelize_1d_tile_1d(
        pool,
        [](void* context, std::size_t first, std::size_t count) {
          (*static_cast<decltype(task)*>(context))(first, count);
        },
        &task, matrices_.count, std::max<std::int64_t>(1, matrices_.count / thread_count() / 16),
        PTHREADPOOL_FLAG_YIELD_WORKERS);
  }

  Matrices matrices_;
  Loop loop_;
  bool in_place_ = false;
  bool in_turn_ = false;
  std::shared_ptr<void> values_ = allocate_pages(matrices_.count * matrices_.value_bytes());
  std::shared_ptr<void> vectors_ = allocate_pages(matrices_.count * matrices_.matrix_bytes());
};

template <auto* loop>
std::unique_ptr<Solver> by_eigen(const Matrices& matrices) {
  return std::make_unique<Threaded>(matrices, loop);
}

template <bool divide_and_conquer>
std::unique_ptr<Solver> by_openblas(const Matrices& matrices) {
  return std::make_unique<Threaded>(matrices, Lapack::openblas(), divide_and_conquer);
}

template <bool divide_and_conquer>
std::unique_ptr<Solver> by_mkl(const Matrices& matrices) {
  return std::make_unique<Threaded>(matrices, *loaded_mkl, divide_and_conquer);
}

/// Beyond this, rotations take many times as long as divide and conquer.
bool suits_rotations(const Matrices& matrices) { return matrices.n <= 256; }

}  // namespace

std::vector<Peer> cpu_peers(const std::string& mkl) {
  std::vector<Peer> peers{{"syevd", by_openblas<true>},
                          {"syev", by_openblas<false>, suits_rotations},
                          {"Eigen", by_eigen<solve_with_eigen>, suits_rotations}};
  try {
    loaded_mkl = Lapack::mkl(mkl);
    peers.push_back({"MKL_syevd", by_mkl<true>});
    peers.push_back({"MKL_syev", by_mkl<false>, suits_rotations});
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "MKL is left out: {}\n", error.what());
  }
  peers.push_back({"direct", by_eigen<solve_by_closed_form>, has_closed_form, true});
  return peers;
}

std::string describe_cpu_peers() {
  return fmt::format("Eigen {}{} and {}", eigen_version(),
                     loaded_mkl ? ", " + loaded_mkl->description() : "",
                     Lapack::openblas().description());
}

}  // namespace tilery::bench
