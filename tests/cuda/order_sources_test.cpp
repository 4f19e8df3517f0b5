// Each form of sorting and searching kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "kernels/order/gpu/sources.h"

namespace tilery::order {
namespace {

TEST(OrderSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string& source :
       {network_source(1, 256), network_source(8, 512), count_digits_source({2, 0, 8}),
        move_by_digit_source({4, 0, 4}), move_by_digit_source({8, 4, 4}),
        move_by_digit_source({1, 8, 8}), search_source(float16), search_source(complex128)}) {
    EXPECT_FALSE(cuda::compile_to_cubin(source, 90).empty());
  }
}

}  // namespace
}  // namespace tilery::order
