#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "cuda/gpu.h"
#include "cuda/nvrtc.h"
#include "cuda/tile_source.h"
#include "kernels/custom/job.h"
#include "runtime/counters.h"

namespace tilery::custom {
namespace {

using Words = std::vector<std::uint64_t>;

/// Enough to fill any GPU many times over. Each takes further tiles in turn.
constexpr std::int64_t max_groups = 1 << 16;
constexpr std::size_t max_parameter_bytes = cuda::max_parameters * sizeof(std::uint64_t);

/// The leading axes that the function does not see.
int hidden_axes(const Job& job, const TileOperand& operand) {
  return operand.role == Role::per_tile ? static_cast<int>(job.tiling.domain.size()) : 0;
}

/// As cuda/tile_launch.cuh reads them.
Words parameters_of(const Job& job, const CudaKernel& kernel) {
  Words words;
  const auto append = [&](const auto& numbers) {
    words.insert(words.end(), numbers.begin(), numbers.end());
  };
  words.push_back(element_count(job.tiling.domain) > 0 ? job.tiling.count() : 0);
  for (const Shape* extents : {&job.tiling.domain, &job.tiling.tile}) {
    append(*extents);
    words.push_back(0);
  }
  for (const auto* operands : {&job.inputs, &job.outputs}) {
    for (const TileOperand& operand : *operands) {
      const int hidden = hidden_axes(job, operand);
      words.push_back(reinterpret_cast<std::uintptr_t>(operand.first));
      words.push_back(hidden > 0 ? operand.axes[hidden - 1].stride : 0);
      append(operand.constant);
      for (const auto& axis : std::span(operand.axes).subspan(hidden)) {
        append(std::array{axis.stride, axis.extent, axis.before, axis.after});
      }
      append(std::array<std::int64_t, 4>{});
    }
  }
  for (const Scalar& scalar : kernel.scalars) {
    append(to_bits("tile_map", scalar, default_dtype(scalar)));
  }
  return words;
}

void build(const Job& job, const CudaKernel& kernel,
           const std::function<void(const std::string&)>& compile) {
  if (kernel.group_size < 1 || kernel.group_size > cuda::max_block_threads) {
    fail<ValueError>("tile_map: the group size must be from 1 to {}, not {}",
                     cuda::max_block_threads, kernel.group_size);
  }
  if (kernel.shared_bytes < 0) {
    fail<ValueError>("tile_map: shared_bytes is {}, which is negative", kernel.shared_bytes);
  }
  const std::size_t bytes = parameters_of(job, kernel).size() * sizeof(std::uint64_t);
  if (bytes > max_parameter_bytes) {
    fail<ValueError>("tile_map: {} operands and {} scalars need {} bytes of a kernel's {}",
                     job.inputs.size() + job.outputs.size(), kernel.scalars.size(), bytes,
                     max_parameter_bytes);
  }
  const int rank = static_cast<int>(job.tiling.domain.size());
  cuda::TileSource source(kernel.source, kernel.name, rank, kernel.group_size);
  for (const auto* operands : {&job.inputs, &job.outputs}) {
    for (const TileOperand& operand : *operands) {
      source.add_view(operands == &job.outputs, operand.dtype,
                      static_cast<int>(operand.axes.size()) - hidden_axes(job, operand),
                      operand.role == Role::tiled ? rank : 0, operand.border);
    }
  }
  for (const Scalar& scalar : kernel.scalars) source.add_scalar(default_dtype(scalar));
  source.build(bytes, compile);
}

void run(const Job& job, const CudaKernel& kernel, const cuda::Function& function, cuda::Gpu& gpu) {
  for (const TileOperand& output : job.outputs) {
    if (output.first == nullptr || !output.is_zeroed) continue;
    gpu.zero(output.first, byte_count(output.shape, output.dtype));
  }
  const cuda::LaunchShape shape{static_cast<unsigned>(std::min(job.tiling.count(), max_groups)),
                                static_cast<unsigned>(kernel.group_size),
                                static_cast<unsigned>(kernel.shared_bytes)};
  ++runtime::counters().launches;
  gpu.launch(function, shape, parameters_of(job, kernel));
}

}  // namespace

Kernel compile_for_gpu(int index, const Job& job, const CudaKernel& kernel) {
  cuda::Gpu& gpu = cuda::Gpu::get(index);
  if (kernel.shared_bytes > gpu.max_shared_bytes()) {
    fail<ValueError>("tile_map: shared_bytes is {}, and a work-group of {} has {}",
                     kernel.shared_bytes, to_string(Device::cuda(index)), gpu.max_shared_bytes());
  }
  std::shared_ptr<const cuda::Function> function;
  build(job, kernel, [&](const std::string& text) { function = gpu.load_kernel(text); });
  return [&gpu, kernel, function](const Job& placed) { run(placed, kernel, *function, gpu); };
}

void check_for_gpu(const Job& job, const CudaKernel& kernel, int architecture) {
  build(job, kernel, [&](const std::string& text) { cuda::compile_to_cubin(text, architecture); });
}

}  // namespace tilery::custom
