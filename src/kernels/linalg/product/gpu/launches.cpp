#include <algorithm>
#include <ranges>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/launch_work.h"
#include "kernels/linalg/product/gpu/kernels.h"
#include "kernels/linalg/product/gpu/sources.h"

// No grid nears 2^31 blocks before its results have outgrown the memory of any GPU.
namespace tilery::linalg {
namespace {

ProductJob job_for(const Gemm& gemm) {
  const auto steps = [](const ProductLoop& loop) {
    return ProductSteps{loop.extent, loop.a, loop.b, loop.c};
  };
  ProductJob job{gemm.a,
                 gemm.b,
                 gemm.c,
                 steps(gemm.rows),
                 steps(gemm.columns),
                 steps(gemm.summed),
                 gemm.batch_count(),
                 0,
                 {},
                 nullptr};
  for (const ProductLoop& loop : gemm.batches | std::views::reverse) {
    job.loops[job.loop_count++] = steps(loop);
  }
  return job;
}

void launch_integer_product(cuda::Gpu& gpu, const Gemm& gemm) {
  const IntegerKernel layout(gemm.dtype, gemm.rows.extent, gemm.columns.extent);
  cuda::launch_work(gpu, layout.source(),
                    gemm.batch_count() * ceil_div(gemm.rows.extent, layout.rows * product_side) *
                        ceil_div(gemm.columns.extent, layout.columns * product_side),
                    product_threads, job_for(gemm));
}

void launch_small_batch(cuda::Gpu& gpu, const Gemm& gemm) {
  const SmallBatchKernel layout(
      gemm.dtype, {static_cast<int>(gemm.rows.extent), static_cast<int>(gemm.columns.extent),
                   static_cast<int>(gemm.summed.extent), gemm.a_layout()->is_transposed,
                   gemm.b_layout()->is_transposed, itemsize(gemm.dtype)});
  cuda::launch_work(gpu, layout.source(), ceil_div(gemm.batch_count(), layout.teams),
                    layout.threads(), job_for(gemm), layout.shared_bytes());
}

}  // namespace

bool has_own_gpu_kernel(const Gemm& gemm) {
  if (is_integer(gemm.dtype)) return true;
  // In double precision cuBLAS has the matrix units on its side.
  const int most = SmallBatchKernel::max_side / (real_dtype(gemm.dtype) == float64 ? 2 : 1);
  return !is_half(gemm.dtype) && gemm.whole_count >= min_small_batch_for_gpu &&
         std::max({gemm.rows.extent, gemm.columns.extent, gemm.summed.extent}) <= most;
}

void multiply_with_own_gpu_kernel(const Gemm& gemm, int gpu_index) {
  cuda::Gpu& gpu = cuda::Gpu::get(gpu_index);
  if (is_integer(gemm.dtype)) return launch_integer_product(gpu, gemm);
  launch_small_batch(gpu, gemm);
}

runtime::BufferPtr list_matrices_on_gpu(const Gemm& gemm, int gpu_index) {
  cuda::Gpu& gpu = cuda::Gpu::get(gpu_index);
  ProductJob job = job_for(gemm);
  runtime::BufferPtr addresses = gpu.allocate(3 * job.count * std::int64_t{sizeof(void*)});
  job.addresses = reinterpret_cast<const void**>(addresses->data);
  cuda::launch_work(gpu, list_matrices_source(gemm.dtype), ceil_div(job.count, product_threads),
                    product_threads, job);
  return addresses;
}

}  // namespace tilery::linalg
