// The kernels for QR and SVD of small matrices go through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/gpu.h"
#include "cuda/nvrtc.h"
#include "kernels/linalg/gpu/sources.h"

namespace tilery::linalg {
namespace {

TEST(SmallFactorSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const FactorKernel& layout :
       {FactorKernel(float32, {30, 2, 30, true}), FactorKernel(complex128, {2, 19, 2, false}),
        FactorKernel(complex64, {13, 9, 13, true}), FactorKernel(float64, {11, 9, 0, true})}) {
    EXPECT_FALSE(cuda::compile_to_cubin(layout.source(), 90).empty());
  }
}

TEST(SmallFactorSources, FitEveryGpu) {
  for (const DType dtype : {float32, float64, complex64, complex128}) {
    for (int rows = 1; rows <= max_factored_side; ++rows) {
      for (int columns = 1; columns <= max_factored_side; ++columns) {
        for (const int left : {0, std::min(rows, columns), rows}) {
          const FactorKernel layout(dtype, {rows, columns, left, rows >= columns});
          ASSERT_LE(layout.shared_bytes(), 48 << 10);
          ASSERT_LE(layout.team_size, cuda::warp_threads);
          ASSERT_EQ(layout.teams * layout.team_size % cuda::warp_threads, 0);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tilery::linalg
