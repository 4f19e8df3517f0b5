#include "kernels/linalg/solver.h"

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/gpu.h"
#include "cuda/launch_work.h"
#include "kernels/linalg/eigh.h"
#include "kernels/linalg/gpu/cusolver.h"
#include "kernels/linalg/gpu/eigh_kernels.h"
#include "kernels/linalg/portable/stages.h"
#include "runtime/supervision.h"
#include "scalar/primitive.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

constexpr int dense_threads = 256;
/// More than the static shared memory of a team's reductions.
constexpr int reduction_scratch_bytes = 1024;
/// A launch has fewer than 2^31 blocks.
constexpr std::int64_t max_launched_matrices = std::int64_t{1} << 30;
/// The working memory is at most this, or twice the vectors.
constexpr std::int64_t working_bytes = std::int64_t{256} << 20;

class GpuSolver final : public Solver {
 public:
  GpuSolver(DType dtype, int index) : dtype_(dtype), gpu_(cuda::Gpu::get(index)) {}

  int max_own() const override {
    return max_staged(dtype_, gpu_.max_shared_bytes() - reduction_scratch_bytes);
  }

  std::int64_t chunk_bytes() const override { return working_bytes; }

  std::int64_t working_bytes_each(int n, SmallForm form) const override {
    if (!is_staged(dtype_, n, form)) return 0;
    return std::int64_t{layout_of(n, form).size} * itemsize(real_dtype(dtype_));
  }

  void solve_small(const Batch& batch, SmallForm form) const override {
    if (is_staged(dtype_, batch.n, form)) return solve_in_stages(batch, form);
    const EighKernel kernel = whole_kernel(dtype_, batch.n, form, batch.count);
    const std::int64_t count = batch.count;
    for (std::int64_t i = 0; i < kernel::tile_count(count, max_launched_matrices); ++i) {
      const auto [first, size] = kernel::tile_at(count, max_launched_matrices, i);
      cuda::launch_work(gpu_, kernel.source, kernel.blocks_for(size), kernel.threads,
                        part_of(batch, dtype_, first, size), kernel.shared_bytes);
    }
  }

  void prepare(const Dense& work) const override {
    launch_dense("prepare", work.batch.count, work, cuda::max_block_threads);
  }

  void jacobi_round(const Dense& work) const override {
    launch_dense("turn_pairs", work.batch.count * work.pairs, work);
    launch_dense("turn_crossings", work.batch.count * crossings_in_round(work), work);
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
  StagedLayout layout_of(int n, SmallForm form) const {
    return {n, scalar::part_count(dtype_), form.wants_vectors};
  }

  void solve_in_stages(const Batch& batch, SmallForm form) const {
    const auto stages = stage_kernels(dtype_, batch.n, form.wants_vectors, gpu_.has_clusters());
    std::vector<std::string> sources;
    for (const EighKernel& stage : stages) sources.push_back(stage.source);
    const auto functions = gpu_.load_kernels(sources);

    const std::int64_t count = batch.count;
    const auto vector_bytes = form.wants_vectors ? count * batch.n * batch.n * itemsize(dtype_) : 0;
    const auto bytes_each = working_bytes_each(batch.n, form);
    const auto chunks = ceil_div(count, std::max(working_bytes, 2 * vector_bytes) / bytes_each);
    const auto memory = gpu_.allocate(ceil_div(count, chunks) * bytes_each);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      runtime::allow_interruption();
      const auto [first, size] = kernel::partition(count, chunks, chunk);
      const Staged work{part_of(batch, dtype_, first, size), layout_of(batch.n, form),
                        memory->data};
      for (std::size_t i = 0; i < stages.size(); ++i) {
        cuda::launch_work(gpu_, *functions[i], stages[i].blocks_for(size), stages[i].threads, work,
                          stages[i].shared_bytes);
      }
    }
  }

  void launch_dense(std::string_view function, std::int64_t blocks, const Dense& work,
                    int threads = dense_threads) const {
    cuda::launch_work(gpu_, dense_source(dtype_, function, threads), blocks, threads, work);
  }

  DType dtype_;
  cuda::Gpu& gpu_;
};

}  // namespace

std::unique_ptr<Solver> make_gpu_solver(DType dtype, int index) {
  return std::make_unique<GpuSolver>(dtype, index);
}

}  // namespace tilery::linalg
