#include <fmt/core.h>
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"

namespace tilery::cuda {
namespace {

TEST(EmbeddedHeaders, EachCompilesByItself) {
  if (!has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  const std::pair<const char*, const char*> headers[] = {
#include "embedded_headers.inc"
  };
  for (const auto& [name, text] : headers) {
    const auto source =
        fmt::format("#include \"{}\"\nextern \"C\" __global__ void kernel() {{}}\n", name);
    EXPECT_NO_THROW(compile_to_cubin(source, 90)) << name;
  }
}

}  // namespace
}  // namespace tilery::cuda
