#include <algorithm>
#include <array>
#include <bit>

#include "core/checked.h"
#include "cuda/launch_work.h"
#include "kernels/order/gpu/sources.h"
#include "kernels/order/kernels.h"
#include "kernels/order/portable/gpu_work.h"

// No grid nears 2^31 blocks before its rows have outgrown the memory of any GPU.
namespace tilery::order {
namespace {

constexpr std::int64_t min_network_entries = 2048;
constexpr std::int64_t max_network_entries = 4096;
/// Enough to fill a GPU several times over, and few enough that their counts cost little.
constexpr std::int64_t wanted_radix_blocks = 2048;
constexpr std::int64_t max_search_blocks = 1 << 20;

void sort_short_rows(cuda::Gpu& gpu, const Rows& rows, int element_bytes) {
  const auto padded = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(rows.length));
  const std::int64_t entries = std::max(padded, min_network_entries);
  const auto threads = static_cast<int>(entries >> network_thread_bits);
  cuda::launch_work(gpu, network_source(element_bytes, threads),
                    ceil_div(rows.count, entries / padded), threads, rows);
}

void sort_long_rows(cuda::Gpu& gpu, const Rows& rows, int element_bytes) {
  std::vector<runtime::BufferPtr> held;
  const auto allocate = [&](std::int64_t bytes) {
    return held.emplace_back(gpu.allocate(bytes))->data;
  };
  const bool wants_positions = rows.positions != nullptr;
  const int position_width = rows.length > UINT32_MAX ? 8 : 4;
  const int position_bytes = wants_positions ? position_width : 0;
  const std::int64_t tile =
      std::int64_t{radix_items(element_bytes + position_bytes)} * radix_threads;
  const std::int64_t chunk_length =
      tile * ceil_div(ceil_div(rows.length, tile), ceil_div(wanted_radix_blocks, rows.count));
  const std::int64_t chunks = ceil_div(rows.length, chunk_length);
  RadixPass pass{.elements = rows.input,
                 .counts = reinterpret_cast<long long*>(
                     allocate(rows.count * digit_count * (chunks + 1) * itemsize(int64))),
                 .length = rows.length,
                 .chunk_length = chunk_length,
                 .chunks = chunks,
                 .encoding = rows.encoding};

  // Passes write to two sets of buffers in turn. The output serves in the set of the last pass.
  const int passes = element_bytes * 8 / digit_bits;
  const auto spare = [&](int bytes_each, int least_passes) -> void* {
    if (bytes_each == 0 || passes < least_passes) return nullptr;
    return allocate(rows.count * rows.length * bytes_each);
  };
  const std::array<void*, 2> elements{wants_positions ? spare(element_bytes, 3) : rows.sorted,
                                      spare(element_bytes, 2)};
  const std::array<void*, 2> positions{rows.positions, spare(position_bytes, 2)};

  const auto count = gpu.load_kernel(count_digits_source(element_bytes));
  const auto sum = gpu.load_kernel(sum_counts_source());
  const auto move = gpu.load_kernel(move_by_digit_source(element_bytes, position_bytes));
  for (int left = passes - 1; left >= 0; --left) {
    pass.next_elements = elements[left % 2];
    pass.next_positions = positions[left % 2];
    pass.final_positions = left == 0 ? rows.positions : nullptr;
    cuda::launch_work(gpu, *count, rows.count * chunks, radix_threads, pass);
    cuda::launch_work(gpu, *sum, rows.count * digit_count / (radix_threads / cuda::warp_threads),
                      radix_threads, pass);
    cuda::launch_work(gpu, *move, rows.count * chunks, radix_threads, pass);
    pass.elements = pass.next_elements;
    pass.positions = pass.next_positions;
    pass.shift += digit_bits;
  }
}

}  // namespace

void sort_on_gpu(int gpu, const Rows& rows, int element_bytes) {
  if (rows.length <= max_network_entries) {
    sort_short_rows(cuda::Gpu::get(gpu), rows, element_bytes);
  } else {
    sort_long_rows(cuda::Gpu::get(gpu), rows, element_bytes);
  }
}

void search_on_gpu(int gpu, const Search& search, DType dtype) {
  cuda::launch_work(cuda::Gpu::get(gpu), search_source(dtype),
                    std::min(ceil_div(search.count, search_threads), max_search_blocks),
                    search_threads, search);
}

}  // namespace tilery::order
