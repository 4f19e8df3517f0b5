#include "kernels/linalg/gpu/eigh_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/checked.h"
#include "core/dtype.h"
#include "cuda/gpu.h"
#include "kernels/linalg/gpu/sources.h"
#include "kernels/linalg/gpu/tuning.h"
#include "kernels/linalg/portable/stages.h"
#include "scalar/primitive.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

using cuda::warp_threads;
using kernel::tile_count;

constexpr int bank_count = 32;
constexpr int word_bytes = 4;
constexpr int packet_bytes = 16;
constexpr int multiprocessor_registers = 1 << 16;

template <class T>
const T& tuned(const tuning::ByElement<T>& numbers, DType dtype) {
  return numbers.at(std::countr_zero(static_cast<unsigned>(itemsize(dtype) / word_bytes)));
}

int rounded_up(int x, int step) { return tile_count(x, step) * step; }

/// How many blocks a multiprocessor holds if each thread has so many registers.
int resident_blocks(int threads, int registers) {
  // Each of its four schedulers has a quarter of them, for whole warps.
  const int warps = multiprocessor_registers / (4 * warp_threads * std::min(registers, 255)) * 4;
  return std::clamp(warps * warp_threads / threads, 1, 16);
}

/// A lane for each row.
EighKernel jacobi_kernel(DType dtype, int n, SmallForm form) {
  const auto lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(n)));
  const int parts = scalar::part_count(dtype);
  const int elements = tile_count(real_count(n, parts, form), parts);
  // The rows of all the teams in a warp then fall in different banks.
  const auto padding = static_cast<int>(floor_mod(lanes * row_stride(n) - elements, bank_count));
  const int pitch = elements + (lanes < warp_threads ? padding : 0);
  const int teams = teams_in_block(lanes, pitch * itemsize(dtype));
  return {kernel_source("small.cuh", {lanes * teams}, "Batch", dtype, "solve_by_jacobi",
                        fmt::format("{}, {}, {}, {}, {}", n, form.wants_vectors, lanes, teams,
                                    pitch * parts)),
          lanes * teams, teams * pitch * itemsize(dtype), teams};
}

EighKernel rows_kernel(DType dtype, int n, bool wants_vectors, std::int64_t count) {
  const bool is_exact = n <= tuning::max_exact_size;
  const int size = is_exact ? n : rounded_up(n, tuning::size_step);
  const int words = itemsize(dtype) / word_bytes;
  const int width = rounded_up(size, packet_bytes / itemsize(dtype));
  const auto registers = [&](int lanes) { return tile_count(size, lanes) * width * words; };
  int lanes = n <= tuned(tuning::max_by_pairs, dtype) ? 2 : 4;
  while (registers(lanes) > tuned(tuning::row_registers, dtype)) lanes *= 2;
  const int teams = warp_threads / lanes;
  const Bounds bounds{
      warp_threads,
      resident_blocks(warp_threads, registers(lanes) + tuned(tuning::other_registers, dtype))};

  // See `RowsMemory`. The teams of a warp start in different banks, and on whole packets.
  const int needed = (4 * width + size * std::max(row_stride(size), width)) * words;
  const int bank = std::max(lanes * words, packet_bytes / word_bytes);
  const int pitch = needed + static_cast<int>(floor_mod(bank - needed, bank_count));
  const int real_bytes = itemsize(real_dtype(dtype));
  const auto arguments =
      fmt::format("{}, {}, {}, {}", size, is_exact, lanes, pitch * word_bytes / real_bytes);
  const int teams_bytes = teams * pitch * word_bytes;
  if (wants_vectors) {
    return {kernel_source("rows.cuh", bounds, "Batch", dtype, "solve_by_rows", arguments),
            warp_threads, teams_bytes, teams};
  }
  const auto rounds = static_cast<int>(
      std::min<std::int64_t>(lanes, ceil_div(count, std::int64_t{teams} * tuning::busy_warps)));
  return {kernel_source("rows.cuh", bounds, "Batch", dtype, "values_by_rows", arguments),
          warp_threads, teams_bytes + rounds * teams * row_stride(size) * 2 * real_bytes,
          rounds * teams};
}

/// The shared memory of each stage follows what its header keeps there.
class StageKernels {
 public:
  StageKernels(DType dtype, int n)
      : dtype_(dtype),
        n_(n),
        tuned_(*std::ranges::find_if(tuned(tuning::stages, dtype),
                                     [&](const tuning::Stages& row) { return n <= row.side; })) {}

  int most_shared_bytes() const {
    return std::max({reduce_bytes(), merge_bytes(), expand_bytes(), reflect_bytes()});
  }

  EighKernel reduce(bool has_clusters) const {
    const int threads = tuned_.warps * warp_threads;
    const int blocks = has_clusters ? tuned_.blocks : 1;
    const Bounds bounds{threads, resident_blocks(threads, tuned_.reduce_registers), blocks};
    return {source("reduce", bounds,
                   fmt::format("{}, {}, {}, {}", tuned_.side, tuned_.warps, blocks, tuned_.delay)),
            threads, reduce_bytes(), 1, blocks};
  }

  EighKernel merge() const {
    return {source("merge", {cuda::max_block_threads}, ""), side_, merge_bytes()};
  }

  EighKernel expand() const {
    const int height = tuning::strip_bytes / real_bytes_;
    const int columns = tuned_.strip_columns;
    return {source("expand", {cuda::max_block_threads / columns, 1},
                   fmt::format("{}, {}", height, columns)),
            rounded_up(side_ / columns, warp_threads), expand_bytes(), 1, tile_count(n_, height)};
  }

  EighKernel reflect() const {
    const int lanes = tuned_.lanes;
    const int rows = tuned_.side / lanes;
    const int warps = tile_count(n_, warp_threads / lanes * tuned_.columns);
    const int threads =
        tile_count(warps, tile_count(warps, tuning::reflecting_warps)) * warp_threads;
    const int most_threads = tuning::reflecting_warps * warp_threads;
    return {
        source("reflect", {most_threads, resident_blocks(most_threads, tuned_.reflect_registers)},
               fmt::format("{}, {}, {}, {}", lanes, rows, tuned_.columns, panel())),
        threads, reflect_bytes(), 1, tile_count(n_, threads / lanes * tuned_.columns)};
  }

 private:
  std::string source(std::string_view stage, Bounds bounds, const std::string& arguments) const {
    return kernel_source(fmt::format("staged_{}.cuh", stage), bounds, "Staged", dtype_, stage,
                         arguments);
  }

  int panel() const {
    return std::clamp(tuning::panel_bytes / (tuned_.side * bytes_), 2, tuning::max_panel);
  }

  int reduce_bytes() const {
    return (2 + tuned_.warps + 2 * tuned_.delay) * (tuned_.side + 1) * bytes_;
  }
  int merge_bytes() const { return 7 * side_ * real_bytes_; }
  int expand_bytes() const {
    return rounded_up(side_ / 2, square_side) * (tuning::strip_bytes + packet_bytes);
  }
  int reflect_bytes() const { return (2 * panel() + 1) * tuned_.side * bytes_; }

  DType dtype_;
  int n_;
  tuning::Stages tuned_;
  int side_ = rounded_up(n_, square_side);
  int bytes_ = itemsize(dtype_);
  int real_bytes_ = itemsize(real_dtype(dtype_));
};

}  // namespace

std::int64_t EighKernel::blocks_for(std::int64_t count) const {
  return ceil_div(count, matrices) * blocks;
}

bool is_staged(DType dtype, int n, SmallForm form) {
  return !form.by_jacobi && n > tuned(tuning::max_by_rows, dtype);
}

EighKernel whole_kernel(DType dtype, int n, SmallForm form, std::int64_t count) {
  return form.by_jacobi ? jacobi_kernel(dtype, n, form)
                        : rows_kernel(dtype, n, form.wants_vectors, count);
}

int max_staged(DType dtype, int shared_bytes) {
  int largest = tuned(tuning::max_by_rows, dtype);
  for (const tuning::Stages& row : tuned(tuning::stages, dtype)) {
    if (StageKernels(dtype, row.side).most_shared_bytes() > shared_bytes) break;
    largest = row.side;
  }
  return largest;
}

std::vector<EighKernel> stage_kernels(DType dtype, int n, bool wants_vectors, bool has_clusters) {
  const StageKernels stages(dtype, n);
  if (!wants_vectors) return {stages.reduce(has_clusters), stages.merge()};
  return {stages.reduce(has_clusters), stages.merge(), stages.expand(), stages.reflect()};
}

std::string dense_source(DType dtype, std::string_view function, int threads) {
  return kernel_source("large.cuh", {threads}, "Dense", dtype, function, std::to_string(threads));
}

}  // namespace tilery::linalg
