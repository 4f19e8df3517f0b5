#include "linalg/gpu/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/gpu.h"
#include "scalar/primitive.h"

namespace tilery::linalg {
namespace {

constexpr int block_threads = 128;
constexpr int banks = 32;
/// Small blocks let a multiprocessor fill its shared memory, and start new ones as others end.
constexpr int wanted_shared_bytes = 24 << 10;
/// QR and SVD keep up to half of a thread's registers for the matrices.
constexpr int factor_register_bytes = 512;
/// The columns whose sweep compiles in a few seconds.
constexpr int max_unrolled_sweep = 8;
/// Within the 48 KiB that a block has on every GPU.
constexpr int factor_warp_bytes = 40 << 10;

/// For teams of up to a warp, which need so much shared memory each.
int teams_in_block(int team_size, int team_bytes) {
  const int in_warp = cuda::warp_threads / team_size;
  return in_warp * std::clamp(wanted_shared_bytes / (in_warp * team_bytes), 1,
                              block_threads / cuda::warp_threads);
}

/// The largest n that is fastest in a thread's 255 registers, even if a few values spill.
int max_in_registers(DType dtype, SmallForm form) {
  const int bytes = itemsize(dtype);
  if (form.by_jacobi) return bytes == 16 ? 4 : 6;
  if (bytes == 4) return 13;
  return bytes == 8 ? 10 : 7;
}

/// QL's rotations come from one thread of a team, so small teams waste least. Large ones keep more
/// warps in flight when few matrices fit in shared memory.
int team_size_for(DType dtype, int n, SmallForm form) {
  if (n <= max_in_registers(dtype, form)) return 1;
  int rows_each = std::min((n < cuda::warp_threads ? 32 : 16) / itemsize(dtype), 4);
  if (form.by_jacobi || n > 2 * cuda::warp_threads) rows_each = 1;
  return std::min(static_cast<int>(std::bit_ceil<std::uint64_t>(ceil_div(n, rows_each))),
                  block_threads);
}

}  // namespace

std::string kernel_source(std::string_view header, bool in_registers, int threads,
                          std::string_view parameter, DType dtype, std::string_view function,
                          const std::string& arguments) {
  const auto* real = real_dtype(dtype) == float32 ? "float" : "double";
  const auto element = real_dtype(dtype) == dtype ? real : fmt::format("Complex<{}>", real);
  return fmt::format(R"(#define IN_REGISTERS {:d}
#include "linalg/gpu/{}"
using namespace tilery::linalg;
extern "C" __global__ void __launch_bounds__({}) kernel(const {} work) {{ {}<{}, {}>(work); }}
)",
                     in_registers, header, threads, parameter, function, element, arguments);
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
      "factors.cuh", team_size == 1, team_size * teams, "FactorBatch", dtype, "factor_in_block",
      fmt::format("FactorForm{{{}, {}, {}, {}}}, {}, {}, {}", form.rows, form.columns,
                  form.left_columns, form.is_svd, team_size, teams, pitch));
}

SmallKernel::SmallKernel(DType dtype, int n, SmallForm form)
    : dtype(dtype), n(n), form(form), team_size(team_size_for(dtype, n, form)) {
  if (team_size == 1) {
    teams = teams_in_block(1, (n + 1) * n * itemsize(dtype));
    return;
  }
  // The rows of all the teams in a warp then fall in different banks.
  const int parts = scalar::part_count(dtype);
  const auto elements = ceil_div(real_count(n, parts, form), parts);
  const auto padding = floor_mod(std::int64_t{team_size} * row_stride(n) - elements, banks);
  pitch = static_cast<int>(elements + (team_size < cuda::warp_threads ? padding : 0)) * parts;
  if (team_size <= cuda::warp_threads) teams = teams_in_block(team_size, shared_bytes());
}

int SmallKernel::shared_bytes() const { return teams * pitch * itemsize(real_dtype(dtype)); }

std::string SmallKernel::source() const {
  const auto problem =
      fmt::format("{}, SmallForm{{{}, {}}}", n, form.by_jacobi, form.wants_vectors);
  if (team_size == 1) {
    return kernel_source("small.cuh", true, teams, "Batch", dtype, "solve_in_registers",
                         fmt::format("{}, {}", problem, teams));
  }
  const auto rows = std::min<std::int64_t>(ceil_div(n, team_size), 4 / scalar::part_count(dtype));
  return kernel_source("small.cuh", false, team_size * teams, "Batch", dtype,
                       "solve_in_shared_memory",
                       fmt::format("{}, {}, {}, {}, {}", problem, team_size, teams, rows, pitch));
}

std::string dense_source(DType dtype, std::string_view function, int threads) {
  return kernel_source("large.cuh", false, threads, "Dense", dtype, function,
                       std::to_string(threads));
}

}  // namespace tilery::linalg
