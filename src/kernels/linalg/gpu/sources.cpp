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
/// QR and SVD keep up to half of a thread's registers for the matrices.
constexpr int factor_register_bytes = 512;
/// The columns whose sweep compiles in a few seconds.
constexpr int max_unrolled_sweep = 8;
/// Within the 48 KiB that a block has on every GPU.
constexpr int factor_warp_bytes = 40 << 10;

}  // namespace

int teams_in_block(int team_size, int team_bytes) {
  const int in_warp = cuda::warp_threads / team_size;
  return in_warp * std::clamp(wanted_shared_bytes / (in_warp * team_bytes), 1,
                              block_threads / cuda::warp_threads);
}

std::string kernel_source(std::string_view header, bool in_registers, Bounds bounds,
                          std::string_view parameter, DType dtype, std::string_view function,
                          const std::string& arguments) {
  const auto* real = real_dtype(dtype) == float32 ? "float" : "double";
  auto types = real_dtype(dtype) == dtype ? real : fmt::format("Complex<{}>", real);
  if (!arguments.empty()) types += ", " + arguments;
  auto marks = fmt::format("__launch_bounds__({}, {})", bounds.max_threads, bounds.resident_blocks);
  if (bounds.cluster_blocks > 1)
    marks += fmt::format(" __cluster_dims__({})", bounds.cluster_blocks);
  return fmt::format(R"(#define IN_REGISTERS {:d}
#include "kernels/linalg/gpu/{}"
using namespace tilery::linalg;
extern "C" __global__ void {} kernel(const {} work) {{ {}<{}>(work); }}
)",
                     in_registers, header, marks, parameter, function, types);
}

std::string factorization_source(DType dtype, std::string_view function, std::string_view parameter,
                                 std::string_view constants) {
  return kernel_source("factorizations.cuh", true, {factorization_threads}, parameter, dtype,
                       function, fmt::format("{}{}", factorization_threads, constants));
}

std::string elimination_source(DType dtype, Elimination kind, int n) {
  return factorization_source(dtype, "eliminate_each", "Eliminations",
                              fmt::format(", Elimination({}), {}", static_cast<int>(kind),
                                          kind == Elimination::determinant_of_lu ? 0 : n));
}

FactorKernel::FactorKernel(DType dtype, FactorForm form) : dtype(dtype), form(form) {
  const int bytes = itemsize(dtype);
  const int cells = form.rows * form.left_width() + form.right_rows() * form.columns;
  // An odd multiple puts the same columns of all the teams in a warp in different banks.
  const auto padded = [&] {
    return static_cast<int>(ceil_div(form.elements(), team_size) | 1) * team_size;
  };
  const auto is_crowded = [&] {
    return cuda::warp_threads / team_size * padded() * bytes > factor_warp_bytes;
  };
  if (cells * bytes > factor_register_bytes || is_crowded() ||
      (form.is_svd && form.columns > max_unrolled_sweep)) {
    // A thread takes a pair of columns.
    team_size = static_cast<int>(std::bit_ceil(std::max(form.left_width() + 1U, 4U) / 2));
    while (is_crowded()) team_size *= 2;
  }
  pitch = padded();
  teams = teams_in_block(team_size, pitch * bytes);
}

int FactorKernel::shared_bytes() const { return teams * pitch * itemsize(dtype); }

std::string FactorKernel::source() const {
  return kernel_source(
      "factors.cuh", team_size == 1, {team_size * teams}, "FactorBatch", dtype, "factor_in_block",
      fmt::format("FactorForm{{{}, {}, {}, {}}}, {}, {}, {}", form.rows, form.columns,
                  form.left_columns, form.is_svd, team_size, teams, pitch));
}

}  // namespace tilery::linalg
