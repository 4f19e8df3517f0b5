#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/checked.h"
#include "cuda/launch_work.h"
#include "kernels/order/gpu/sources.h"
#include "kernels/order/kernels.h"
#include "kernels/order/portable/gpu_work.h"

// No grid nears 2^31 blocks before its rows have outgrown the memory of any GPU.
namespace tilery::order {
namespace {

constexpr std::int64_t min_network_entries = 2048;
/// Enough to fill a GPU, and few enough that merging their counts costs little.
constexpr std::int64_t wanted_counting_blocks = 1024;
constexpr std::int64_t min_counted_elements = 4096;
constexpr std::int64_t max_search_blocks = 1 << 20;

void sort_short_rows(cuda::Gpu& gpu, const Rows& rows, int element_bytes) {
  const auto padded = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(rows.length));
  const std::int64_t entries = std::max(padded, min_network_entries);
  const auto threads = static_cast<int>(entries >> network_thread_bits);
  cuda::launch_work(gpu, network_source(element_bytes, threads),
                    ceil_div(rows.count, entries / padded), threads, rows);
}

void sort_long_rows(cuda::Gpu& gpu, const Rows& rows, int element_bytes, int key_bits,
                    Cargo cargo) {
  if (rows.positions != nullptr)
    cargo = {nullptr, rows.positions, rows.length > UINT32_MAX ? 8 : 4};
  const bool is_vast =
      std::max(rows.length << radix_tag_bits, rows.count * rows.length) > UINT32_MAX;
  const RadixForm form{element_bytes, cargo.bytes, is_vast ? 8 : 4};
  const int passes = static_cast<int>(ceil_div(key_bits, digit_bits));
  const std::int64_t tiles = ceil_div(rows.length, std::int64_t{RadixForm::threads} * form.items());
  const auto kernels =
      gpu.load_kernels(std::array{count_digits_source(form), move_by_digit_source(form)});

  // One allocation costs the host less than six.
  std::int64_t bytes = 0;
  const auto reserve = [&](std::int64_t more) {
    constexpr std::int64_t alignment = 256;
    return std::exchange(bytes, bytes + ceil_div(more, alignment) * alignment);
  };
  const auto reserve_copy = [&](int bytes_each, bool is_needed) {
    return reserve(is_needed ? rows.count * rows.length * bytes_each : 0);
  };
  reserve(sizeof(RadixProgress));
  const auto totals = reserve(rows.count * passes * digit_count * form.index_bytes);
  const auto board = reserve(rows.count * tiles * digit_count * form.index_bytes);
  const std::int64_t zeroed = bytes;
  const auto last_elements = reserve_copy(element_bytes, rows.sorted == nullptr && passes > 2);
  const auto spare_elements = reserve_copy(element_bytes, passes > 1);
  const auto spare_cargo = reserve_copy(cargo.bytes, passes > 1);
  const runtime::BufferPtr memory = gpu.allocate(bytes);
  std::byte* const base = memory->data;
  gpu.zero(base, zeroed);

  RadixSort sort{
      .rows = rows,
      .cargo = const_cast<void*>(cargo.input),
      .last = {rows.sorted != nullptr ? rows.sorted : base + last_elements, cargo.sorted},
      .spare = {base + spare_elements, base + spare_cargo},
      .progress = reinterpret_cast<RadixProgress*>(base),
      .totals = base + totals,
      .board = base + board,
      .parts = std::min(ceil_div(rows.length, min_counted_elements),
                        ceil_div(wanted_counting_blocks, rows.count)),
      .passes = passes};
  cuda::launch_work(gpu, *kernels[0], rows.count * sort.parts, digit_count, sort);
  sort.parts = tiles;
  for (; sort.pass < passes; ++sort.pass) {
    cuda::launch_work(gpu, *kernels[1], rows.count * tiles, RadixForm::threads, sort);
  }
}

}  // namespace

void sort_on_gpu(int gpu, const Rows& rows, int element_bytes, int key_bits, const Cargo& cargo) {
  if (rows.length <= max_network_entries) {
    sort_short_rows(cuda::Gpu::get(gpu), rows, element_bytes);
  } else {
    sort_long_rows(cuda::Gpu::get(gpu), rows, element_bytes, key_bits, cargo);
  }
}

void search_on_gpu(int gpu, const Search& search, DType dtype) {
  cuda::launch_work(cuda::Gpu::get(gpu), search_source(dtype),
                    std::min(ceil_div(search.count, search_threads), max_search_blocks),
                    search_threads, search);
}

}  // namespace tilery::order
