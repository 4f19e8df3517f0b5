#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "core/dtype.h"
#include "runtime/buffer.h"
#include "tile/tiling.h"
#include "tilery/tile_map.h"

// A user's code, once for each tile.
namespace tilery::custom {

using kernel::detail::Border;

enum class Role : std::uint8_t { tiled, whole, per_tile };

struct TileOperand {
  Role role = Role::tiled;
  DType dtype = float64;
  Shape shape;
  /// Their strides are 0 until there is memory.
  std::vector<kernel::detail::OperandAxis> axes{};
  Border border = Border::clipped;
  /// Its first bytes are the element beyond a constant border.
  ElementBits constant{};
  bool is_zeroed = false;
  /// Both stay null if there are no elements.
  runtime::BufferPtr buffer{};
  std::byte* first = nullptr;
};

struct Job {
  tiles::Tiling tiling;
  std::vector<TileOperand> inputs;
  std::vector<TileOperand> outputs;
};

using HostFunction = std::function<void(const HostTile&)>;
using Code = std::variant<HostFunction, CudaKernel>;

/// Takes the job that it was made for, with memory. The domain is not empty.
using Kernel = std::function<void(const Job& job)>;

// As in `kernels::Library`.
Kernel compile_for_cpu(const HostFunction& function);
Kernel compile_for_gpu(int index, const Job& job, const CudaKernel& kernel);

/// Throws what `compile_for_gpu` would on sm_`architecture`, and needs no GPU.
void check_for_gpu(const Job& job, const CudaKernel& kernel, int architecture);

}  // namespace tilery::custom
