// Each form of eigh kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "linalg/gpu/sources.h"

namespace tilery::linalg {
namespace {

TEST(EighSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string& source :
       {SmallKernel(float32, 3, {true, true}).source(),
        SmallKernel(complex128, 2, {true, false}).source(),
        SmallKernel(float64, 21, {true, true}).source(),
        SmallKernel(complex64, 13, {false, true}).source(),
        SmallKernel(float32, 90, {false, false}).source(), dense_source(complex64, "prepare", 256),
        dense_source(complex128, "turn_pairs", 256), dense_source(complex128, "turn_tiles", 256),
        dense_source(float64, "finish", 256), dense_source(complex64, "find_unsound", 256)}) {
    EXPECT_FALSE(cuda::compile_to_cubin(source, 90).empty());
  }
}

}  // namespace
}  // namespace tilery::linalg
