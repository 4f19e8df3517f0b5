#include "kernels/linalg/product/gpu/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "core/checked.h"
#include "core/dtype.h"

namespace tilery::linalg {
namespace {

/// The compiler leaves registers for `resident_blocks` on a multiprocessor, unless that is 0.
std::string product_source(std::string_view header, int threads, int resident_blocks,
                           const std::string& function) {
  return fmt::format(R"(#include "kernels/linalg/product/gpu/{}"
using namespace tilery::linalg;
extern "C" __global__ void __launch_bounds__({}, {}) kernel(const ProductJob job) {{ {}(job); }}
)",
                     header, threads, resident_blocks, function);
}

/// A thread's share of one side, when that is cut into equal tiles.
std::int64_t share_of(std::int64_t extent, DType dtype) {
  // What a thread's registers hold.
  const std::int64_t most = itemsize(dtype) == 8 ? 4 : 8;
  const std::int64_t shares = ceil_div(extent, product_side);
  return ceil_div(shares, ceil_div(shares, most));
}

}  // namespace

std::string list_matrices_source(DType dtype) {
  return product_source("batch.cuh", product_threads, 0,
                        fmt::format("list_matrices<{}>", itemsize(dtype)));
}

IntegerKernel::IntegerKernel(DType dtype, std::int64_t m, std::int64_t n)
    : dtype(dtype), rows(share_of(m, dtype)), columns(share_of(n, dtype)) {}

std::string IntegerKernel::source() const {
  constexpr std::array names{"unsigned char", "unsigned short", "unsigned", "unsigned long long"};
  const int width = std::countr_zero<unsigned>(itemsize(dtype));
  return product_source("integers.cuh", product_threads, 2,
                        fmt::format("multiply_integers<{}, {}, {}, {}>", names[width],
                                    names[std::max(width, 2)], rows, columns));
}

SmallBatchKernel::SmallBatchKernel(DType dtype, ProductForm form) : dtype(dtype), form(form) {
  // Small blocks let a multiprocessor fill its shared memory, and start new ones as others end.
  constexpr int wanted_threads = 128;
  constexpr int wanted_bytes = 24 << 10;
  teams = std::clamp(wanted_bytes / shared_bytes(), 1, wanted_threads / threads());
}

std::string SmallBatchKernel::source() const {
  const auto* real = real_dtype(dtype) == float32 ? "float" : "double";
  return product_source(
      "small_batch.cuh", threads(), 0,
      fmt::format("multiply_small_batch<{}, ProductForm{{{}, {}, {}, {}, {}, {}}}, {}>",
                  real_dtype(dtype) == dtype ? real : fmt::format("Complex<{}>", real), form.m,
                  form.n, form.k, form.is_a_transposed, form.is_b_transposed, form.element_bytes,
                  teams));
}

}  // namespace tilery::linalg
