// The longest scalar programs go through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/backend.h"
#include "cuda/nvrtc.h"
#include "support/planning.h"
#include "tilery/random.h"
#include "tilery/special.h"
#include "tilery/statistics.h"

namespace tilery {
namespace {

TEST(SpecialSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  const Tensor x = test::placeholder({300, 400});
  for (const Tensor& result :
       {betainc(2, 3, x), bessel_y1(x), nanvar(x, {1}), nanmax(x, {0}),
        random::normal(1, {1000}, {float32}), random::integers(1, {1000}, 0, INT64_MAX)}) {
    for (const plan::Step& step : test::plan_of({result}, cuda::backend(0)).steps) {
      for (const auto& launch : step.launches) {
        EXPECT_FALSE(cuda::compile_to_cubin(launch->source(), 90).empty());
      }
    }
  }
}

}  // namespace
}  // namespace tilery
