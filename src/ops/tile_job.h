#pragma once

#include <vector>

#include "graph/node.h"
#include "tile/tiling.h"
#include "tilery/tile_map.h"

// What `tile_map` does alike on both devices.
namespace tilery::ops {

using kernel::detail::Border;

struct TileOperand {
  enum class Role : std::uint8_t { tiled, whole, per_tile };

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

/// A default tile has up to `elements`, and no other axis grows before the last has `row`.
struct DefaultTile {
  std::int64_t elements;
  std::int64_t row;
};

struct TileJob {
  /// Checks the arguments, and touches no device.
  TileJob(const std::vector<TileInput>& its_inputs, const std::vector<TileOutput>& its_outputs,
          const TileOptions& options, DefaultTile default_tile);

  /// Evaluates the inputs and allocates the outputs.
  void bind(Device device);
  std::vector<Tensor> take_results(Device device);

  tiles::Tiling tiling;
  std::vector<TileOperand> inputs;
  std::vector<TileOperand> outputs;

 private:
  std::vector<graph::NodePtr> nodes_;
};

/// Where the inputs and the options say to run. It must be of the kind of `usual`.
Device tile_device(const std::vector<TileInput>& inputs, const TileOptions& options, Device usual);

}  // namespace tilery::ops
