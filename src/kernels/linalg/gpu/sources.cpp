#include "kernels/linalg/gpu/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/gpu.h"

namespace tilery::linalg {
namespace {

constexpr int block_threads = 128;
/// Small blocks let a multiprocessor fill its shared memory, and start new ones as others end.
constexpr int wanted_shared_bytes = 24 << 10;
/// Within the 48 KiB that a block has on every GPU.
constexpr int factor_warp_bytes = 40 << 10;

}  // namespace

int teams_in_block(int team_size, int team_bytes) {
  const int in_warp = cuda::warp_threads / team_size;
  return in_warp * std::clamp(wanted_shared_bytes / (in_warp * team_bytes), 1,
                              block_threads / cuda::warp_threads);
}

std::string kernel_source(std::string_view header, Bounds bounds, std::string_view parameter,
                          DType dtype, std::string_view function, const std::string& arguments) {
  const auto* real = real_dtype(dtype) == float32 ? "float" : "double";
  auto types = real_dtype(dtype) == dtype ? real : fmt::format("Complex<{}>", real);
  if (!arguments.empty()) types += ", " + arguments;
  auto marks = fmt::format("__launch_bounds__({}, {})", bounds.max_threads, bounds.resident_blocks);
  if (bounds.cluster_blocks > 1)
    marks += fmt::format(" __cluster_dims__({})", bounds.cluster_blocks);
  return fmt::format(R"(#include "kernels/linalg/gpu/{}"
using namespace tilery::linalg;
extern "C" __global__ void {} kernel(const {} work) {{ {}<{}>(work); }}
)",
                     header, marks, parameter, function, types);
}

std::string factorization_source(DType dtype, std::string_view function,
                                 std::string_view parameter) {
  return kernel_source("factorizations.cuh", {factorization_threads}, parameter, dtype, function,
                       std::to_string(factorization_threads));
}

FactorKernel::FactorKernel(DType dtype, FactorForm form) : dtype(dtype), form(form) {
  const int bytes = itemsize(dtype);
  // An odd multiple puts the same columns of all the teams in a warp in different banks.
  const auto padded = [&] {
    return static_cast<int>(ceil_div(form.elements(), team_size) | 1) * team_size;
  };
  // A thread takes a pair of columns.
  team_size = static_cast<int>(std::bit_ceil(std::max(form.left_width() + 1U, 4U) / 2));
  while (cuda::warp_threads / team_size * padded() * bytes > factor_warp_bytes) team_size *= 2;
  pitch = padded();
  teams = teams_in_block(team_size, pitch * bytes);
}

int FactorKernel::shared_bytes() const { return teams * pitch * itemsize(dtype); }

std::string FactorKernel::source() const {
  return kernel_source(
      "factors.cuh", {team_size * teams}, "FactorBatch", dtype, "factor_in_block",
      fmt::format("FactorForm{{{}, {}, {}, {}}}, {}, {}, {}", form.rows, form.columns,
                  form.left_columns, form.is_svd, team_size, teams, pitch));
}

}  // namespace tilery::linalg
