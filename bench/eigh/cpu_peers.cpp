#include <fmt/core.h>
#include <pthreadpool.h>

#include <algorithm>
#include <cstring>

#include "eigen.h"
#include "host.h"
#include "peers.h"
#include "tilery/evaluation.h"

// Fortran passes the lengths of its strings last.
#define TILERY_DRIVER(...)                                                                         \
  void(const char* job, const char* triangle, const int* n, void* a, const int* lda, void* values, \
       void* work, const int* work_size, __VA_ARGS__, std::size_t, std::size_t)
using Syev = TILERY_DRIVER(int* info);
using Heev = TILERY_DRIVER(void* reals, int* info);
using Syevd = TILERY_DRIVER(int* integers, const int* integer_count, int* info);
using Heevd = TILERY_DRIVER(void* reals, const int* real_count, int* integers,
                            const int* integer_count, int* info);

extern "C" {
Syev ssyev_, dsyev_;
Heev cheev_, zheev_;
Syevd ssyevd_, dsyevd_;
Heevd cheevd_, zheevd_;
const char* openblas_get_config();
const char* openblas_get_corename();
void openblas_set_num_threads(int);
}

namespace tilery::bench {
namespace {

/// Decomposes some matrices on the calling thread.
using Loop = void(const Matrices& matrices, void* values, void* vectors);

/// In place, on the copy of the matrices that is in `vectors`.
template <bool divide_and_conquer>
void solve_with_lapack(const Matrices& matrices, void* values, void* vectors) {
  const int n = matrices.n;
  // The documented least, and room for the blocked reduction.
  const int size = 2 * n * n + 134 * n + 4200;
  const int integer_count = 5 * n + 3;
  thread_local std::vector<std::complex<double>> work;
  thread_local std::vector<double> reals;
  thread_local std::vector<int> integers;
  work.resize(size);
  reals.resize(size);
  integers.resize(integer_count);

  const bool single = matrices.is_single();
  const auto matrix_bytes = matrices.matrix_bytes();
  const auto value_bytes = matrices.value_bytes();
  for (std::int64_t i = 0; i < matrices.count; ++i) {
    const auto call = [&](auto* driver, auto... more_work) {
      int info = 0;
      driver("V", "L", &n, static_cast<std::byte*>(vectors) + i * matrix_bytes, &n,
             static_cast<std::byte*>(values) + i * value_bytes, work.data(), &size, more_work...,
             &info, 1, 1);
    };
    if (divide_and_conquer && matrices.is_complex()) {
      call(single ? cheevd_ : zheevd_, reals.data(), &size, integers.data(), &integer_count);
    } else if (divide_and_conquer) {
      call(single ? ssyevd_ : dsyevd_, integers.data(), &integer_count);
    } else if (matrices.is_complex()) {
      call(single ? cheev_ : zheev_, reals.data());
    } else {
      call(single ? ssyev_ : dsyev_);
    }
  }
}

class Threaded final : public Solver {
 public:
  Threaded(const Matrices& matrices, Loop* loop, bool in_place)
      : matrices_(matrices), loop_(loop), in_place_(in_place) {
    openblas_set_num_threads(1);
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
  void share_out(Loop* loop) const {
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
  Loop* loop_;
  bool in_place_;
  std::shared_ptr<void> values_ = allocate_pages(matrices_.count * matrices_.value_bytes());
  std::shared_ptr<void> vectors_ = allocate_pages(matrices_.count * matrices_.matrix_bytes());
};

template <Loop* loop, bool in_place>
std::unique_ptr<Solver> threaded(const Matrices& matrices) {
  return std::make_unique<Threaded>(matrices, loop, in_place);
}

}  // namespace

std::vector<Peer> cpu_peers() {
  return {{"Eigen", threaded<solve_with_eigen, false>},
          {"syevd", threaded<solve_with_lapack<true>, true>},
          {"syev", threaded<solve_with_lapack<false>, true>}};
}

std::string describe_cpu_peers() {
  const std::string_view config = openblas_get_config();
  const std::string_view core = openblas_get_corename();
  if (core == "Prescott") {
    fmt::print(
        stderr,
        "OpenBLAS does not know this processor: set OPENBLAS_CORETYPE to Haswell or SkylakeX\n");
  }
  return fmt::format("Eigen {} and {} ({} kernels)", eigen_version(),
                     config.substr(0, config.find(' ', config.find(' ') + 1)), core);
}

}  // namespace tilery::bench
