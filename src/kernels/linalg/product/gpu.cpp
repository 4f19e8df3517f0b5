#include "kernels/linalg/product/gpu.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <ranges>

#include "core/checked.h"
#include "cuda/launch_work.h"
#include "kernels/linalg/product/job.cuh"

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

/// A thread's share of one side, at most `most`, when that is cut into equal tiles.
std::int64_t share_of(std::int64_t extent, std::int64_t most) {
  const std::int64_t shares = ceil_div(extent, product_side);
  return ceil_div(shares, ceil_div(shares, most));
}

}  // namespace

std::string product_source(const std::string& function) {
  return fmt::format(R"(#include "kernels/linalg/product/products.cuh"
using namespace tilery::linalg;
extern "C" __global__ void __launch_bounds__(product_threads, 2) kernel(const ProductJob job) {{
  {}(job);
}}
)",
                     function);
}

void multiply_integers_on_gpu(const Gemm& gemm, int gpu_index) {
  constexpr std::array names{"unsigned char", "unsigned short", "unsigned", "unsigned long long"};
  const bool is_wide = itemsize(gemm.dtype) == 8;
  // What a thread's registers hold.
  const std::int64_t most = is_wide ? 4 : 8;
  const std::int64_t rows = share_of(gemm.rows.extent, most);
  const std::int64_t columns = share_of(gemm.columns.extent, most);
  const auto function = fmt::format("multiply_integers<{}, {}, {}, {}>",
                                    names[std::countr_zero<unsigned>(itemsize(gemm.dtype))],
                                    names[is_wide ? 3 : 2], rows, columns);
  cuda::launch_work(cuda::Gpu::get(gpu_index), product_source(function),
                    gemm.batch_count() * ceil_div(gemm.rows.extent, rows * product_side) *
                        ceil_div(gemm.columns.extent, columns * product_side),
                    product_threads, job_for(gemm));
}

runtime::BufferPtr list_matrices_on_gpu(const Gemm& gemm, int gpu_index) {
  cuda::Gpu& gpu = cuda::Gpu::get(gpu_index);
  ProductJob job = job_for(gemm);
  runtime::BufferPtr addresses = gpu.allocate(3 * job.count * std::int64_t{sizeof(void*)});
  job.addresses = reinterpret_cast<const void**>(addresses->data);
  cuda::launch_work(gpu, product_source(fmt::format("list_matrices<{}>", itemsize(gemm.dtype))),
                    ceil_div(job.count, product_threads), product_threads, job);
  return addresses;
}

}  // namespace tilery::linalg
