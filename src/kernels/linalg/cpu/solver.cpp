#include "kernels/linalg/solver.h"

#include "kernels/linalg/cpu/kernels.h"
#include "kernels/linalg/cpu/routines.h"
#include "runtime/counters.h"

namespace tilery::linalg {
namespace {

/// Lanes stop paying when their matrices outgrow the first cache, and the values need far less.
constexpr int max_in_lanes(DType dtype, bool wants_vectors) {
  if (wants_vectors) return dtype == complex128 ? 24 : 32;
  return dtype == float32 || dtype == complex64 ? 64 : 48;
}
/// Beyond this, LAPACK gains by sharing the reduction of one matrix among the cores.
constexpr int max_medium = 1024;

class CpuSolver final : public Solver {
 public:
  explicit CpuSolver(DType dtype) : dtype_(dtype), kernels_(cpu_kernels(dtype)) {}

  int max_own() const override { return max_medium; }
  std::int64_t chunk_bytes() const override { return std::int64_t{32} << 20; }

  std::int64_t working_bytes_each(int n, SmallForm form) const override {
    if (!is_medium(n, form)) return 0;
    // Half the matrix, and the vectors of two levels of merges, all padded to whole vectors.
    return std::int64_t{form.wants_vectors ? 2 : 1} * (n + 32) * (n + 32) * itemsize(dtype_);
  }

  void solve_small(const Batch& batch, SmallForm form) const override {
    ++runtime::counters().launches;
    if (is_medium(batch.n, form)) return solve_medium_on_cpu(dtype_, batch);
    kernels_.solve_small(batch, form);
  }
  void prepare(const Dense& work) const override { run(kernels_.prepare, work); }
  void jacobi_round(const Dense& work) const override { run(kernels_.jacobi_round, work); }
  void call_vendor(const Dense& work) const override { call_lapack(work, dtype_); }
  void finish(const Dense& work) const override { run(kernels_.finish, work); }
  bool trusts_vendor() const override { return true; }

 private:
  bool is_medium(int n, SmallForm form) const {
    return !form.by_jacobi && n > max_in_lanes(dtype_, form.wants_vectors);
  }

  static void run(void (*kernel)(const Dense&), const Dense& work) {
    ++runtime::counters().launches;
    kernel(work);
  }

  DType dtype_;
  CpuKernels kernels_;
};

}  // namespace

std::unique_ptr<Solver> make_cpu_solver(DType dtype) { return std::make_unique<CpuSolver>(dtype); }

}  // namespace tilery::linalg
