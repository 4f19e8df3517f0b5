#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/dtype.h"
#include "cuda/launch_work.h"
#include "kernels/indexing/kernels.h"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {
namespace {

/// The grid strides over what is left.
constexpr long long max_blocks = 1 << 20;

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
constexpr const char* type_name(const SumLevel&) { return "SumLevel"; }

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

void launch_assignment(cuda::Gpu& gpu, const Scatter& job, ScatterForm form) {
  Assignment work{job, nullptr, 0};
  runtime::BufferPtr slots;
  if (!form.is_distinct && job.count > 1 && job.entry_step != 0) {
    work.slot_count = std::min<long long>(job.extent, std::bit_ceil<std::uint64_t>(2 * job.count));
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

/// The job whose entries are the sums that `level` carries.
Scatter next_level(const SumLevel& level, long long chunks) {
  Scatter job = level.job;
  job.values = level.carried_sums;
  job.places = level.carried_places;
  job.count = chunks;
  job.order = nullptr;
  job.run.value_step = 1;
  job.entry_step = job.run.extent;
  long long step = chunks * job.run.extent;
  for (Loop& loop : std::span(job.outer, job.outer_count)) {
    loop.value_step = step;
    step *= loop.extent;
  }
  return job;
}

void launch_sum(cuda::Gpu& gpu, const Scatter& job, DType target, DType values) {
  const long long chunks = kernel::tile_count(job.count, sum_chunk);
  const auto function = fmt::format("add_level<{}, {}>", number_type(target), number_type(values));
  if (chunks == 1) {
    return launch(gpu, function, blocks_for_cells(job, 1), SumLevel{job, nullptr, nullptr});
  }
  const auto places = gpu.allocate(chunks * 8);
  const auto sums = gpu.allocate(job.lines * chunks * job.run.extent * 8);
  const SumLevel level{job, reinterpret_cast<long long*>(places->data),
                       reinterpret_cast<double*>(sums->data)};
  launch(gpu, function, blocks_for_cells(job, chunks), level);
  launch_sum(gpu, next_level(level, chunks), target, float64);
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
  return fmt::format(R"(#include "kernels/indexing/{}.cuh"
using namespace tilery::indexing;
extern "C" __global__ void __launch_bounds__(gpu_threads) kernel(const {} work) {{
  {}(work);
}}
)",
                     parameter == "Compaction" ? "compact" : "scatter", parameter, function);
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

void scatter_on_gpu(int index, const Scatter& job, ScatterForm form) {
  cuda::Gpu& gpu = cuda::Gpu::get(index);
  if (form.combine == Combine::assign) return launch_assignment(gpu, job, form);
  if (form.combine == Combine::add) {
    if (kind_of(form.dtype) == Kind::real) return launch_sum(gpu, job, form.dtype, form.dtype);
    return launch_integer_sum(gpu, job, form.dtype);
  }
  launch(gpu,
         fmt::format("combine<Combine::{}, {}>", form.combine == Combine::min ? "min" : "max",
                     number_type(form.dtype)),
         blocks_for_cells(job, job.count), job);
}

}  // namespace tilery::indexing
