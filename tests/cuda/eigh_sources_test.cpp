// Each form of eigh kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "kernels/linalg/gpu/eigh_kernels.h"

namespace tilery::linalg {
namespace {

TEST(EighSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string& source :
       {whole_kernel(float32, 7, {true, true}, 1).source,
        whole_kernel(complex128, 5, {true, false}, 1).source,
        whole_kernel(float64, 21, {true, true}, 1).source,
        whole_kernel(complex64, 13, {false, true}, 1).source,
        whole_kernel(float32, 34, {false, false}, 1).source,
        dense_source(complex64, "prepare", 256), dense_source(complex128, "turn_pairs", 256),
        dense_source(complex128, "turn_crossings", 256), dense_source(float64, "finish", 256),
        dense_source(complex64, "find_unsound", 256)}) {
    EXPECT_FALSE(cuda::compile_to_cubin(source, 90).empty());
  }
}

TEST(EighSources, StagesCompileWithAndWithoutClusters) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const EighKernel& stage : stage_kernels(float32, 500, true, true))
    EXPECT_FALSE(cuda::compile_to_cubin(stage.source, 90).empty());
  for (const EighKernel& stage : stage_kernels(complex64, 60, true, false))
    EXPECT_FALSE(cuda::compile_to_cubin(stage.source, 75).empty());
}

TEST(EighSources, StagesFitTheSharedMemoryOfEveryGpu) {
  for (const DType dtype : {float32, float64, complex64, complex128}) {
    for (const int room : {47 << 10, 63 << 10, 98 << 10, 162 << 10, 226 << 10}) {
      const int largest = max_staged(dtype, room);
      EXPECT_GE(largest, 128);
      for (int n = largest; is_staged(dtype, n, {false, true}); --n) {
        for (const EighKernel& stage : stage_kernels(dtype, n, true, true))
          ASSERT_LE(stage.shared_bytes, room) << n;
      }
    }
  }
}

}  // namespace
}  // namespace tilery::linalg
