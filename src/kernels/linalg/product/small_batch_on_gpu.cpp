#include <algorithm>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/launch_work.h"
#include "kernels/linalg/gpu/sources.h"
#include "kernels/linalg/product/gemm.h"

namespace tilery::linalg {

bool is_small_batch_for_gpu(const Gemm& gemm) {
  // In double precision cuBLAS has the matrix units on its side.
  const int most = real_dtype(gemm.dtype) == float64 ? max_product_side / 2 : max_product_side;
  return !is_half(gemm.dtype) && gemm.whole_count >= min_small_batch_for_gpu &&
         std::max({gemm.rows.extent, gemm.columns.extent, gemm.summed.extent}) <= most;
}

void multiply_small_batch_on_gpu(Gemm gemm, int gpu_index) {
  const BlasLayout a = *gemm.a_layout();
  const BlasLayout b = *gemm.b_layout();
  const ProductKernel layout(
      gemm.dtype, {static_cast<int>(gemm.rows.extent), static_cast<int>(gemm.columns.extent),
                   static_cast<int>(gemm.summed.extent), a.is_transposed, b.is_transposed,
                   itemsize(gemm.dtype)});
  cuda::Gpu& gpu = cuda::Gpu::get(gpu_index);
  const auto function = gpu.load_kernel(layout.source());
  const ProductLoop inner = gemm.take_longest_batch();
  for (std::int64_t number = 0; number < gemm.batch_count(); ++number) {
    const Gemm first = gemm.single(number);
    const ProductBatch batch{{first.a, inner.a, a.pitch},
                             {first.b, inner.b, b.pitch},
                             {first.c, inner.c, gemm.c_layout()->pitch},
                             inner.extent};
    // One launch will do: the results of 2^31 blocks fit on no GPU.
    cuda::launch_work(gpu, *function, ceil_div(inner.extent, layout.teams), layout.threads(), batch,
                      layout.shared_bytes());
  }
}

}  // namespace tilery::linalg
