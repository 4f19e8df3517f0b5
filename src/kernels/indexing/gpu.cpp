#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/dtype.h"
#include "cuda/launch_work.h"
#include "kernels/indexing/fixed_point_job.cuh"
#include "kernels/indexing/kernels.h"
#include "kernels/order/kernels.h"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {
namespace {

/// The grid strides over what is left.
constexpr long long max_blocks = 1 << 20;
/// A larger table would leave the cache, and then sorting is faster.
constexpr long long max_slots = 1 << 22;

/// The unsigned type of the size of `dtype`, or a pair of those of its parts.
std::string bits_type(DType dtype) {
  constexpr std::array names{"unsigned char", "unsigned short", "unsigned", "unsigned long long"};
  const auto* part = names[std::countr_zero<unsigned>(itemsize(real_dtype(dtype)))];
  return real_dtype(dtype) == dtype ? part : fmt::format("Pair<{}>", part);
}

/// Of 4 or 8 bytes.
std::string number_type(DType dtype) {
  if (kind_of(dtype) == Kind::real) return dtype == float32 ? "float" : "double";
  if (kind_of(dtype) == Kind::signed_integer) return dtype == int32 ? "int" : "long long";
  return bits_type(dtype);
}

constexpr const char* type_name(const Compaction&) { return "Compaction"; }
constexpr const char* type_name(const Scatter&) { return "Scatter"; }
constexpr const char* type_name(const Assignment&) { return "Assignment"; }
constexpr const char* type_name(const Sorted&) { return "Sorted"; }
constexpr const char* type_name(const FixedPointSum&) { return "FixedPointSum"; }

template <class Work>
void launch(cuda::Gpu& gpu, const std::string& function, long long blocks, const Work& work) {
  cuda::launch_work(gpu, gpu_source(type_name(work), function), blocks, gpu_threads, work);
}

long long blocks_for(long long threads) {
  return std::min(kernel::tile_count(threads, gpu_threads), max_blocks);
}

long long blocks_for_cells(const Scatter& job, long long rows) {
  return blocks_for(job.lines * rows * job.run.extent);
}

/// Of an `Assignment`; 0 if any entry of a place will do.
long long slots_for(const Scatter& job, ScatterForm form) {
  if (form.is_distinct || job.count == 1 || job.entry_step == 0) return 0;
  return std::min<long long>(job.extent, std::bit_ceil<std::uint64_t>(2 * job.count));
}

void launch_assignment(cuda::Gpu& gpu, const Scatter& job, ScatterForm form) {
  Assignment work{job, nullptr, slots_for(job, form)};
  runtime::BufferPtr slots;
  if (work.slot_count > 0) {
    slots = gpu.allocate(work.slot_count * 8);
    work.slots = reinterpret_cast<unsigned long long*>(slots->data);
    launch(gpu, "clear_slots", blocks_for(work.slot_count), work);
    launch(gpu, "claim_slots", blocks_for(job.count), work);
  }
  // Going through the places saves a scattered access for each entry, if most of them have one.
  const bool by_place = work.slot_count == job.extent && job.extent / 2 <= job.count;
  launch(gpu, fmt::format("{}<{}>", by_place ? "assign_by_place" : "assign", bits_type(form.dtype)),
         blocks_for_cells(job, by_place ? job.extent : job.count), work);
}

/// Lays the values of `job` out as [entries, lines, run].
void set_packed_values(Scatter& job, const void* values) {
  job.values = values;
  job.run.value_step = 1;
  job.entry_step = job.run.extent;
  for (Loop& loop : std::span(job.outer, job.outer_count)) {
    loop.value_step = job.entry_step;
    job.entry_step *= loop.extent;
  }
}

void launch_sum(cuda::Gpu& gpu, Sorted level, DType target, DType values) {
  const Scatter& job = level.job;
  const DType key = key_dtype(job.extent);
  const long long cells = job.lines * job.run.extent;
  const auto lanes_for = [](long long count) {
    return static_cast<long long>(
        std::bit_ceil<std::uint64_t>(std::min<long long>(count, cuda::warp_threads)));
  };
  // A warp's lanes go along the run, then along the entries, and then across lines.
  const long long width =
      std::min(lanes_for(cells),
               std::max(lanes_for(job.run.extent), cuda::warp_threads / lanes_for(job.count)));
  const long long chunks = kernel::tile_count(job.count, cuda::warp_threads / width * sum_steps);
  const auto function = fmt::format("add_level<{}, {}, {}, {}>", bits_type(key),
                                    number_type(target), number_type(values), width);
  const long long blocks =
      blocks_for(chunks * kernel::tile_count(cells, width) * cuda::warp_threads);
  if (chunks == 1) return launch(gpu, function, blocks, level);

  const auto carried = gpu.allocate(chunks * (cells * 8 + itemsize(key)));
  level.carried_sums = reinterpret_cast<double*>(carried->data);
  level.carried_keys = level.carried_sums + chunks * cells;
  launch(gpu, function, blocks, level);
  Sorted next{job, nullptr, nullptr, nullptr};
  next.job.keys = level.carried_keys;
  next.job.count = chunks;
  set_packed_values(next.job, level.carried_sums);
  launch_sum(gpu, next, target, float64);
}

void launch_sorted(int index, const Scatter& job, ScatterForm form) {
  cuda::Gpu& gpu = cuda::Gpu::get(index);
  const DType key = key_dtype(job.extent);
  const int value_bytes = itemsize(form.dtype);
  // Lone values move with their keys, since each would be fetched with a whole cache line.
  const bool moves_values = job.lines * job.run.extent == 1 && job.entry_step == 1 &&
                            value_bytes >= 4 && job.count > order::max_network_entries;
  const int item_bytes = moves_values ? value_bytes : itemsize(int64);
  const auto keys = gpu.allocate(job.count * itemsize(key));
  const auto items = gpu.allocate(job.count * item_bytes);
  Sorted work{job, nullptr, nullptr, nullptr};
  work.job.keys = keys->data;
  order::Rows rows{job.keys, keys->data, nullptr, 1, job.count, order::encoding_of(key, false)};
  order::Cargo cargo;
  if (moves_values) {
    cargo = {job.values, items->data, value_bytes};
    work.job.values = items->data;
  } else if (job.entry_step != 0) {
    work.entries = rows.positions = reinterpret_cast<long long*>(items->data);
  }
  order::sort_on_gpu(index, rows, itemsize(key),
                     static_cast<int>(std::bit_width<std::uint64_t>(job.extent)), cargo);
  if (form.combine == Combine::add) return launch_sum(gpu, work, form.dtype, form.dtype);
  launch(gpu, fmt::format("assign_sorted<{}, {}>", bits_type(key), bits_type(form.dtype)),
         blocks_for_cells(job, job.count), work);
}

/// Whether a sum of floats is faster by atomics than by sorting.
bool suits_fixed_point(const Scatter& job, DType dtype) {
  // One sort serves all the cells of a place.
  constexpr long long max_place_cells = 8;
  // A larger target's limbs would leave the cache.
  constexpr long long max_target_bytes = 20 << 20;
  // Below this, launches cost more than clearing limbs or queueing at few of them.
  constexpr long long little = 1 << 17;
  constexpr long long min_uncrowded_cells = 1 << 13;
  // With more, two limbs would hold too few bits, and a grid too many threads.
  constexpr long long max_entries = 1 << 30;
  const long long place_cells = job.lines * job.run.extent;
  if (place_cells > max_place_cells || job.count > max_entries) return false;
  const long long cells = place_cells * job.extent;
  return cells <= max_target_bytes / itemsize(dtype) &&
         (cells <= little || job.extent <= 2 * job.count) &&
         (job.count <= little || cells >= min_uncrowded_cells);
}

void launch_fixed_point_sum(cuda::Gpu& gpu, const Scatter& job, DType dtype) {
  const long long cells = job.lines * job.extent * job.run.extent;
  const long long words = itemsize(dtype) / bytes_for_word;
  const long long rows = kernel::tile_count(job.count, share_rows * share_steps) * share_rows;
  // Enough to fill a GPU, and few enough that merging their results costs little.
  constexpr long long max_surveying_blocks = 512;
  const long long surveying_blocks =
      std::min(blocks_for_cells(job, std::max(rows, job.extent)), max_surveying_blocks);
  const long long limbs = limb_planes * cells * words;
  const auto memory = gpu.allocate((limbs + 1 + surveying_blocks) * 8 + cells * 4);
  FixedPointSum work{job, nullptr, nullptr, reinterpret_cast<unsigned long long*>(memory->data),
                     63 - static_cast<int>(std::bit_width<std::uint64_t>(job.count))};
  work.exponents = reinterpret_cast<Exponents*>(work.limbs + limbs);
  work.scales = reinterpret_cast<int*>(work.exponents + 1 + surveying_blocks);

  const auto run = [&](std::string_view function, long long blocks) {
    launch(gpu, fmt::format("{}<{}>", function, number_type(dtype)), blocks, work);
  };
  run("prepare_limbs", surveying_blocks);
  run("find_scales", surveying_blocks);
  run("add_limbs", blocks_for_cells(job, rows * words));
  run("add_totals", blocks_for(kernel::tile_count(cells, total_steps)));
}

void launch_integer_sum(cuda::Gpu& gpu, const Scatter& job, DType dtype) {
  // A work-group's own sums must be worth clearing and merging.
  const long long local_blocks = job.count / (8 * std::max<long long>(job.extent, gpu_threads));
  constexpr long long min_local_blocks = 32;
  constexpr long long max_local_blocks = 2048;
  if (job.lines * job.run.extent == 1 && job.extent <= max_local_places &&
      local_blocks >= min_local_blocks) {
    return launch(gpu, fmt::format("add_locally<{}>", bits_type(dtype)),
                  std::min(local_blocks, max_local_blocks), job);
  }
  launch(gpu, fmt::format("combine<Combine::add, {}>", bits_type(dtype)),
         blocks_for_cells(job, job.count), job);
}

}  // namespace

std::string gpu_source(const std::string& parameter, const std::string& function) {
  const char* header = parameter == "FixedPointSum" ? "fixed_point" : "sorted";
  if (parameter == "Compaction") header = "compact";
  return fmt::format(R"(#include "kernels/indexing/{}.cuh"
using namespace tilery::indexing;
extern "C" __global__ void __launch_bounds__(gpu_threads, 4) kernel(const {} work) {{ {}(work); }}
)",
                     header, parameter, function);
}

void count_on_gpu(int index, const Compaction& job) {
  cuda::Gpu& gpu = cuda::Gpu::get(index);
  launch(gpu, "count_blocks", kernel::tile_count(job.size, compaction_block), job);
  launch(gpu, "sum_counts", 1, job);
}

void compact_on_gpu(int index, const Compaction& job, DType dtype) {
  launch(cuda::Gpu::get(index),
         job.source == nullptr ? "compact_positions"
                               : fmt::format("compact_values<{}>", bits_type(dtype)),
         kernel::tile_count(job.size, compaction_block), job);
}

bool sorts_on_gpu(const Scatter& job, ScatterForm form) {
  if (form.combine == Combine::assign) return slots_for(job, form) > max_slots;
  return form.combine == Combine::add && kind_of(form.dtype) == Kind::real &&
         !suits_fixed_point(job, form.dtype);
}

void scatter_on_gpu(int index, const Scatter& job, ScatterForm form) {
  if (sorts_on_gpu(job, form)) return launch_sorted(index, job, form);
  cuda::Gpu& gpu = cuda::Gpu::get(index);
  if (form.combine == Combine::assign) return launch_assignment(gpu, job, form);
  if (form.combine == Combine::add) {
    return is_integer(form.dtype) ? launch_integer_sum(gpu, job, form.dtype)
                                  : launch_fixed_point_sum(gpu, job, form.dtype);
  }
  launch(gpu,
         fmt::format("combine<Combine::{}, {}>", form.combine == Combine::min ? "min" : "max",
                     number_type(form.dtype)),
         blocks_for_cells(job, job.count), job);
}

}  // namespace tilery::indexing
