#include <vector>

#include "core/dtype.h"
#include "kernels/linalg/cpu/openblas.h"
#include "kernels/linalg/cpu/routines.h"
#include "runtime/host_memory.h"

namespace tilery::linalg {
namespace {

/// LAPACK counts its workspace, about 2 n^2, in 32 bits.
constexpr int max_size = 32000;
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

struct Drivers {
  RealDriver* ssyevd = find_in_openblas("ssyevd_");
  RealDriver* dsyevd = find_in_openblas("dsyevd_");
  ComplexDriver* cheevd = find_in_openblas("cheevd_");
  ComplexDriver* zheevd = find_in_openblas("zheevd_");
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
        // Complex `gemv` may read one column more.
        elements_(runtime::allocate_host((std::int64_t{size_} + n_) * itemsize(dtype))),
        integers_(runtime::allocate_host(std::int64_t{integer_count_} * itemsize(int32))) {
    if (dtype != real_dtype(dtype)) {
      reals_ = runtime::allocate_host(std::int64_t{size_} * itemsize(real_dtype(dtype)));
    }
  }

  void solve(std::int64_t number) const {
    static const Drivers blas;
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

}  // namespace

void call_lapack(const Dense& work, DType dtype) {
  if (work.batch.n > max_size) {
    fail<ShapeError>("eigh: LAPACK takes n up to {}, not {}", max_size, work.batch.n);
  }
  const int worker_count = openblas_workers(work.batch.count);
  std::vector<Worker> workers;
  while (std::ssize(workers) < worker_count) workers.emplace_back(work, dtype);
  const std::int64_t n = work.batch.n;
  share_openblas(worker_count, work.batch.count, n * n * n,
                 [&](int worker, std::int64_t number) { workers[worker].solve(number); });
}

}  // namespace tilery::linalg
