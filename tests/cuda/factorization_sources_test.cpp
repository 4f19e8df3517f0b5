// Each kernel of factorizations.cuh goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "kernels/linalg/gpu/sources.h"

namespace tilery::linalg {
namespace {

TEST(FactorizationSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const std::string& source :
       {factorization_source(float64, "find_determinants", "Pivots"),
        factorization_source(complex64, "find_determinants", "Pivots"),
        factorization_source(complex64, "fill_chosen", "Filling"),
        factorization_source(float32, "list_matrices", "Listing"),
        factorization_source(complex128, "find_reflector", "Reflection"),
        factorization_source(float64, "reflect_columns", "Reflection"),
        factorization_source(complex64, "reflect_rows", "Reflection"),
        factorization_source(float32, "expand_reflector", "Reflection")}) {
    EXPECT_FALSE(cuda::compile_to_cubin(source, 90).empty());
  }
}

}  // namespace
}  // namespace tilery::linalg
