// Each form of product and filter kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "kernels/filter/kernels.h"
#include "kernels/linalg/product/gpu.h"

namespace tilery {
namespace {

TEST(ProductSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string& source :
       {linalg::product_source("list_matrices<4>"),
        linalg::product_source("multiply_integers<unsigned char, unsigned, 3, 1>"),
        filter::gpu_source(int64), filter::gpu_source(complex128)}) {
    EXPECT_FALSE(cuda::compile_to_cubin(source, 90).empty());
  }
}

}  // namespace
}  // namespace tilery
