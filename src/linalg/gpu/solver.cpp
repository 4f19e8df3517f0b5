#include "linalg/solver.h"

#include "cuda/gpu.h"
#include "linalg/eigh.h"
#include "linalg/gpu/cusolver.h"
#include "linalg/gpu/launch.h"
#include "linalg/gpu/sources.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

constexpr int dense_threads = 256;
/// More than the static shared memory of a team's reductions.
constexpr int reduction_scratch_bytes = 1024;
/// A launch has fewer than 2^31 blocks.
constexpr std::int64_t max_launched_matrices = std::int64_t{1} << 30;

class GpuSolver final : public Solver {
 public:
  GpuSolver(DType dtype, int index) : dtype_(dtype), gpu_(cuda::Gpu::get(index)) {}

  int max_ql() const override {
    int n = dtype_ == complex128 ? 80 : 112;
    const int room = gpu_.max_shared_bytes() - reduction_scratch_bytes;
    while (SmallKernel(dtype_, n, {false, true}).shared_bytes() > room) --n;
    return n;
  }

  void solve_small(const Batch& batch, SmallForm form) const override {
    const SmallKernel kernel(dtype_, batch.n, form);
    const std::int64_t count = batch.count;
    for (std::int64_t i = 0; i < kernel::tile_count(count, max_launched_matrices); ++i) {
      const auto [first, size] = kernel::tile_at(count, max_launched_matrices, i);
      launch_solver(gpu_, kernel.source(), kernel::tile_count<std::int64_t>(size, kernel.teams),
                    kernel.teams * kernel.team_size, kernel.shared_bytes(),
                    part_of(batch, dtype_, first, size));
    }
  }

  void prepare(const Dense& work) const override {
    launch_dense("prepare", work.batch.count, work, cuda::max_block_threads);
  }

  void jacobi_round(const Dense& work) const override {
    launch_dense("turn_pairs", work.batch.count * work.pairs, work);
    launch_dense("turn_tiles", work.batch.count * tiles_in_round(work), work);
  }

  void call_vendor(const Dense& work) const override { call_cusolver(gpu_, work, dtype_); }

  void finish(const Dense& work) const override {
    const std::int64_t columns = work.batch.count * work.batch.n;
    launch_dense("finish",
                 kernel::tile_count<std::int64_t>(columns, dense_threads / cuda::warp_threads),
                 work);
  }

  // On exactly low-rank matrices, cuSOLVER 12.0 reports success with vectors that are up to
  // 0.2 from orthogonal; and it leaves close values out of order.
  bool trusts_vendor() const override { return false; }

  void find_unsound(const Dense& work) const override {
    launch_dense("find_unsound", work.batch.count, work);
  }

 private:
  void launch_dense(std::string_view function, std::int64_t blocks, const Dense& work,
                    int threads = dense_threads) const {
    launch_solver(gpu_, dense_source(dtype_, function, threads), blocks, threads, 0, work);
  }

  DType dtype_;
  cuda::Gpu& gpu_;
};

}  // namespace

std::unique_ptr<Solver> make_gpu_solver(DType dtype, int index) {
  return std::make_unique<GpuSolver>(dtype, index);
}

}  // namespace tilery::linalg
