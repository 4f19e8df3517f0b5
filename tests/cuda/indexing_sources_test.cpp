// Each form of compaction and scatter kernel goes through NVRTC here, which needs no GPU.
#include <gtest/gtest.h>

#include "cuda/nvrtc.h"
#include "kernels/indexing/kernels.h"

namespace tilery::indexing {
namespace {

TEST(IndexingSources, Compile) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  const std::pair<const char*, const char*> kernels[] = {
      {"Compaction", "count_blocks"},
      {"Compaction", "sum_counts"},
      {"Compaction", "compact_values<Pair<unsigned>>"},
      {"Assignment", "claim_slots"},
      {"Assignment", "assign<unsigned short>"},
      {"Assignment", "assign_by_place<unsigned>"},
      {"Scatter", "combine<Combine::add, unsigned>"},
      {"Scatter", "combine<Combine::min, long long>"},
      {"Scatter", "combine<Combine::max, float>"},
      {"Scatter", "combine<Combine::min, double>"},
      {"Scatter", "add_locally<unsigned long long>"},
      {"FixedPointSum", "prepare_limbs<float>"},
      {"FixedPointSum", "find_scales<double>"},
      {"FixedPointSum", "add_limbs<double>"},
      {"FixedPointSum", "add_totals<float>"},
      {"Sorted", "assign_sorted<unsigned long long, unsigned char>"},
      {"Sorted", "add_level<unsigned, float, double, 4>"}};
  for (const auto& [parameter, function] : kernels) {
    EXPECT_FALSE(cuda::compile_to_cubin(gpu_source(parameter, function), 90).empty()) << function;
  }
}

}  // namespace
}  // namespace tilery::indexing
