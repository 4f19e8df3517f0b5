#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/launch_work.h"
#include "kernels/filter/kernels.h"

// No grid nears 2^31 blocks before its sums have outgrown the memory of any GPU.
namespace tilery::filter {
namespace {

/// Enough to fill a GPU.
constexpr std::int64_t wanted_blocks = 1024;
/// With longer runs than this times the root of all taps, the error could outgrow that root.
constexpr double run_per_root = 256;

std::string type_name(DType dtype) {
  if (kind_of(dtype) == Kind::complex)
    return fmt::format("Complex<{}>", type_name(real_dtype(dtype)));
  if (kind_of(dtype) == Kind::real) return dtype == float32 ? "float" : "double";
  return itemsize(dtype) == 4 ? "unsigned" : "unsigned long long";
}

}  // namespace

std::string gpu_source(DType dtype) {
  return fmt::format(R"(#include "kernels/filter/filter.cuh"
using namespace tilery::filter;
extern "C" __global__ void __launch_bounds__(gpu_threads, 4) kernel(const Job job) {{
  filter<{}>(job);
}}
)",
                     type_name(dtype));
}

Kernel kernel_for_gpu(int index, const Job& sizes, DType dtype) {
  const std::int64_t span = thread_bytes / itemsize(dtype);
  const std::int64_t tiles = sizes.lines * ceil_div(sizes.positions, span * gpu_threads);
  const auto max_run = static_cast<std::int64_t>(run_per_root * std::sqrt(sizes.taps));
  const std::int64_t runs = std::max(wanted_blocks / tiles, ceil_div(sizes.taps, max_run));
  const std::int64_t staged_taps = span * staged_steps;
  return {ceil_div(ceil_div(sizes.taps, runs), staged_taps) * staged_taps,
          [index, tiles, source = gpu_source(dtype)](const Job& job) {
            cuda::launch_work(cuda::Gpu::get(index), source, tiles * ceil_div(job.taps, job.run),
                              gpu_threads, job);
          }};
}

}  // namespace tilery::filter
