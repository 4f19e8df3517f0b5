// Each form of scan kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "kernels/scan/kernel.h"
#include "scalar/casts.h"
#include "scalar/reducers.h"

namespace tilery::scans {
namespace {

TEST(ScanSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  using enum Form::Writes;
  using enum scalar::Type;
  const auto sum_of = [](DType dtype) {
    return &scalar::reducer(scalar::Reduction::sum, dtype, 1);
  };
  const Operation count{sum_of(int64), &scalar::cast_function(bool_, int64), {{boolean}}, {{i64}}};
  const Operation complex{sum_of(complex64), nullptr, {{f32, 2}}, {{f32, 2}}};
  const Operation any{sum_of(bool_), nullptr, {{boolean}}, {{boolean}}};
  const auto* factors = &scalar::reducer(scalar::Reduction::prod, complex64, 1LL << 30);
  const Operation product{factors, nullptr, {{f32, 2}}, {{f32, 2}}};
  for (const Form& form :
       {Form{product, false, results, 256, true, true}, Form{count, false, totals, 1, false},
        Form{complex, false, results, 256, true, true}, Form{any, true, states, 32, true},
        Form{complex, false, results, 1, false}}) {
    EXPECT_FALSE(cuda::compile_to_cubin(gpu_source(form), 90).empty());
  }
}

}  // namespace
}  // namespace tilery::scans
