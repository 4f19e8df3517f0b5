#include "linalg/cpu/lapack.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/dtype.h"
#include "runtime/fork.h"
#include "runtime/host_memory.h"
#include "runtime/library.h"
#include "runtime/supervision.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

/// LAPACK counts its workspace, about 2 n^2, in 32 bits.
constexpr int max_size = 32000;
/// The sum of n^3 that a thread gets between two chances to be interrupted: some 30 ms.
constexpr std::int64_t cost_at_a_time = 1 << 25;
/// Room for the blocked reduction, beyond the documented least.
constexpr int block_size = 64;

// Fortran passes the lengths of its strings last.
using RealDriver = void(const char* job, const char* triangle, const int* n, void* a,
                        const int* lda, void* values, void* work, const int* work_size,
                        void* integers, const int* integer_count, int* info, std::size_t,
                        std::size_t);
using ComplexDriver = void(const char* job, const char* triangle, const int* n, void* a,
                           const int* lda, void* values, void* work, const int* work_size,
                           void* reals, const int* real_count, void* integers,
                           const int* integer_count, int* info, std::size_t, std::size_t);

std::vector<std::string> openblas_paths() {
  std::vector<std::string> paths = runtime::wheel_paths({"libscipy_openblas.so"});
  paths.emplace_back("libopenblas.so.0");
  return paths;
}

struct OpenBlas {
  runtime::Library library{openblas_paths(),
                           "eigh: matrices this large need OpenBLAS, or else the Jacobi method"};
  /// The wheel's build starts every name with this.
  std::string prefix = library.find_optional("scipy_openblas_get_config").address ? "scipy_" : "";

  runtime::Library::Address find(const char* name) const {
    return library.find((prefix + name).c_str());
  }

  RealDriver* ssyevd = find("ssyevd_");
  RealDriver* dsyevd = find("dsyevd_");
  ComplexDriver* cheevd = find("cheevd_");
  ComplexDriver* zheevd = find("zheevd_");
  int (*threads)() = find("openblas_get_num_threads");
  void (*set_threads)(int) = find("openblas_set_num_threads");
};

/// The workspace for one matrix at a time.
class Worker {
 public:
  Worker(const Dense& work, DType dtype)
      : work_(work),
        dtype_(dtype),
        n_(work.batch.n),
        size_((work.v != nullptr ? 2 * n_ * n_ : 0) + (2 * block_size + 6) * n_ +
              block_size * (block_size + 1)),
        integer_count_(5 * n_ + 3),
        elements_(runtime::allocate_host(std::int64_t{size_} * itemsize(dtype))),
        integers_(runtime::allocate_host(std::int64_t{integer_count_} * itemsize(int32))) {
    if (dtype != real_dtype(dtype)) {
      reals_ = runtime::allocate_host(std::int64_t{size_} * itemsize(real_dtype(dtype)));
    }
  }

  void solve(const OpenBlas& blas, std::int64_t number) const {
    const char* job = work_.v != nullptr ? "V" : "N";
    void* a = static_cast<std::byte*>(work_.a) + number * n_ * n_ * itemsize(dtype_);
    void* values =
        static_cast<std::byte*>(work_.vendor_values) + number * n_ * itemsize(real_dtype(dtype_));
    int* info = work_.unsettled + number;
    if (reals_ == nullptr) {
      (dtype_ == float32 ? blas.ssyevd : blas.dsyevd)(job, "L", &n_, a, &n_, values,
                                                      elements_->data, &size_, integers_->data,
                                                      &integer_count_, info, 1, 1);
    } else {
      (dtype_ == complex64 ? blas.cheevd : blas.zheevd)(
          job, "L", &n_, a, &n_, values, elements_->data, &size_, reals_->data, &size_,
          integers_->data, &integer_count_, info, 1, 1);
    }
  }

 private:
  const Dense& work_;
  DType dtype_;
  int n_;
  int size_;
  int integer_count_;
  runtime::BufferPtr elements_;
  runtime::BufferPtr integers_;
  runtime::BufferPtr reals_;
};

void solve_together(const std::vector<Worker>& workers, kernel::Piece<std::int64_t> matrices,
                    int threads_for_each) {
  // OpenBLAS has one thread count for the whole process.
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  static const OpenBlas blas;

  const int threads_before = blas.threads();
  blas.set_threads(threads_for_each);
  std::atomic<std::int64_t> next = 0;
  runtime::parallel_for(std::ssize(workers), [&](std::int64_t worker) {
    for (auto i = next++; i < matrices.size; i = next++)
      workers[worker].solve(blas, matrices.offset + i);
  });
  blas.set_threads(threads_before);
}

}  // namespace

void call_lapack(const Dense& work, DType dtype) {
  if (work.batch.n > max_size) {
    fail<ShapeError>("eigh: LAPACK takes n up to {}, not {}", max_size, work.batch.n);
  }
  // Threads gain more on separate matrices than together on one.
  const std::int64_t count = work.batch.count;
  const bool side_by_side = count > 1 && count * 4 >= thread_count();
  std::vector<Worker> workers;
  while (std::ssize(workers) < (side_by_side ? std::min<std::int64_t>(count, thread_count()) : 1)) {
    workers.emplace_back(work, dtype);
  }
  const std::int64_t n = work.batch.n;
  const auto at_a_time = std::ssize(workers) * kernel::tile_count(cost_at_a_time, n * n * n);
  for (std::int64_t i = 0; i < kernel::tile_count(count, at_a_time); ++i) {
    runtime::allow_interruption();
    solve_together(workers, kernel::tile_at(count, at_a_time, i),
                   side_by_side ? 1 : thread_count());
  }
}

}  // namespace tilery::linalg
