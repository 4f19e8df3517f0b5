// Each form of product and filter kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "core/dtype.h"
#include "cuda/nvrtc.h"
#include "kernels/filter/kernels.h"
#include "kernels/linalg/product/gpu/sources.h"

namespace tilery::linalg {
namespace {

TEST(ProductSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string& source :
       {list_matrices_source(float32), IntegerKernel(int8, 40, 9).source(),
        SmallBatchKernel(float32, {16, 16, 16, false, true, 4}).source(),
        SmallBatchKernel(complex128, {9, 19, 3, true, false, 16}).source(),
        filter::gpu_source(int64), filter::gpu_source(complex128)}) {
    EXPECT_FALSE(cuda::compile_to_cubin(source, 90).empty());
  }
}

TEST(ProductSources, SmallBatchesFitEveryGpu) {
  constexpr int most = SmallBatchKernel::max_side;
  for (const DType dtype : {float32, float64, complex128}) {
    for (int m = 1; m <= most; ++m) {
      for (int n = 1; n <= most; ++n) {
        const SmallBatchKernel layout(dtype, {m, n, most, false, false, itemsize(dtype)});
        ASSERT_LE(layout.shared_bytes(), 48 << 10);
      }
    }
  }
}

}  // namespace
}  // namespace tilery::linalg
