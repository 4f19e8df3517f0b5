#include "ops/tile_job.h"

#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "ops/build.h"
#include "tilery/creation.h"

namespace tilery::ops {
namespace {

using Role = TileOperand::Role;

Shape domain_of(const std::vector<TileInput>& inputs, const TileOptions& options) {
  if (options.domain) {
    check_shape("tile_map", *options.domain);
    return *options.domain;
  }
  const auto first = std::ranges::find(inputs, false, &TileInput::whole);
  if (first == inputs.end()) fail<ValueError>("tile_map: no input is tiled, so give a domain");
  return first->tensor.shape();
}

/// Doubles the shortest side, since a cube has the least halo.
Shape choose_tile(const Shape& domain, DefaultTile wanted) {
  Shape tile(domain.size(), 1);
  if (!tile.empty()) tile.back() = std::clamp<std::int64_t>(domain.back(), 1, wanted.row);
  while (2 * element_count(tile) <= wanted.elements) {
    int shortest = -1;
    for (int axis = 0; axis < std::ssize(tile); ++axis) {
      const bool is_shortest = shortest < 0 || tile[axis] <= tile[shortest];
      if (tile[axis] < domain[axis] && is_shortest) shortest = axis;
    }
    if (shortest < 0) break;
    tile[shortest] = std::min(2 * tile[shortest], domain[shortest]);
  }
  return tile;
}

Shape checked_tile(const Shape& domain, const Shape& tile) {
  if (tile.size() != domain.size() || std::ranges::any_of(tile, [](auto n) { return n < 1; })) {
    fail<ShapeError>("tile_map: the tile {} needs a positive extent for each axis of the domain {}",
                     to_string(tile), to_string(domain));
  }
  return tile;
}

TileOperand operand_of(Role role, DType dtype, Shape shape) {
  TileOperand operand{role, dtype, std::move(shape)};
  for (const auto extent : operand.shape) operand.axes.push_back({0, extent, 0, 0});
  return operand;
}

Border border_of(PadMode mode) {
  switch (mode) {
    case PadMode::edge: return Border::edge;
    case PadMode::reflect: return Border::reflect;
    case PadMode::wrap: return Border::wrap;
    default: return Border::constant;
  }
}

TileOperand describe_input(const TileInput& input, std::size_t number, const Shape& domain) {
  const Shape& shape = input.tensor.shape();
  if (!input.whole && std::ranges::mismatch(domain, shape).in1 != domain.end()) {
    fail<ShapeError>("tile_map: the shape {} of input {} does not begin with the domain {}",
                     to_string(shape), number, to_string(domain));
  }
  auto operand = operand_of(input.whole ? Role::whole : Role::tiled, input.tensor.dtype(), shape);
  const auto& halo = input.halo;
  if (halo.empty()) return operand;
  if (input.whole) fail<ValueError>("tile_map: input {} is whole, so it has no halo", number);
  if (halo.size() != 1 && halo.size() != domain.size()) {
    fail<ShapeError>("tile_map: the {} halo widths of input {} do not match the domain {}",
                     halo.size(), number, to_string(domain));
  }
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    const auto [before, after] = halo[halo.size() == 1 ? 0 : axis];
    if (before < 0 || after < 0) {
      fail<ValueError>("tile_map: the halo ({}, {}) of input {} is negative", before, after,
                       number);
    }
    if (saturating_add(saturating_add(before, after), shape[axis]) == INT64_MAX) {
      fail<OverflowError>("tile_map: the halo ({}, {}) of input {} overflows 64 bits", before,
                          after, number);
    }
    operand.axes[axis] = {0, shape[axis], before, after};
  }
  if (input.border) operand.border = border_of(input.border->mode);
  if (operand.border == Border::constant) {
    operand.constant = to_bits("tile_map", input.border->value, operand.dtype);
    if (operand.dtype == complex64) operand.constant[0] |= operand.constant[1] << 32;
  }
  return operand;
}

TileOperand describe_output(const TileOutput& output, const tiles::Tiling& tiling) {
  Shape shape = tiling.domain;
  for (std::size_t axis = 0; output.per_tile && axis < shape.size(); ++axis) {
    shape[axis] = kernel::tile_count(shape[axis], tiling.tile[axis]);
  }
  shape.insert(shape.end(), output.inner_shape.begin(), output.inner_shape.end());
  check_shape("tile_map", shape);
  auto operand = operand_of(output.per_tile ? Role::per_tile : Role::tiled, output.dtype, shape);
  operand.is_zeroed = output.zeroed;
  return operand;
}

void place(TileOperand& operand, graph::Stored stored) {
  for (std::size_t i = 0; i < operand.axes.size(); ++i) operand.axes[i].stride = stored.strides[i];
  operand.first = stored.first();
  operand.buffer = std::move(stored.buffer);
}

}  // namespace

TileJob::TileJob(const std::vector<TileInput>& its_inputs,
                 const std::vector<TileOutput>& its_outputs, const TileOptions& options,
                 DefaultTile default_tile) {
  tiling.domain = domain_of(its_inputs, options);
  tiling.tile = options.tile ? checked_tile(tiling.domain, *options.tile)
                             : choose_tile(tiling.domain, default_tile);
  for (const TileInput& input : its_inputs) {
    inputs.push_back(describe_input(input, inputs.size(), tiling.domain));
    nodes_.push_back(graph::Handle::node(input.tensor));
  }
  for (const TileOutput& output : its_outputs) {
    if (output.per_tile && !options.tile) {
      fail<ValueError>("tile_map: output {} is per tile, so give a tile", outputs.size());
    }
    outputs.push_back(describe_output(output, tiling));
  }
}

void TileJob::bind(Device device) {
  // Evaluating a borrowed input would copy it.
  auto pending = nodes_;
  std::erase_if(pending, [](const graph::NodePtr& node) {
    return node->definition()->as<graph::Stored>() != nullptr;
  });
  exec::evaluate(pending);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (nodes_[i]->size == 0) continue;
    const graph::Stored stored = exec::stored(nodes_[i]);
    // A GPU loads a complex number whole, and a lender may have aligned only its parts.
    const auto address = reinterpret_cast<std::uintptr_t>(stored.first());
    const bool is_usable = !device.is_cuda() || address % itemsize(inputs[i].dtype) == 0;
    place(inputs[i], is_usable ? stored : exec::copy_of(nodes_[i]));
  }
  for (TileOperand& output : outputs) {
    if (element_count(output.shape) == 0) continue;
    place(output, {exec::backend_of(device).allocate(byte_count(output.shape, output.dtype)), 0,
                   row_major_strides(output.shape)});
  }
}

std::vector<Tensor> TileJob::take_results(Device device) {
  std::vector<Tensor> results;
  for (TileOperand& output : outputs) {
    if (!output.buffer) {
      results.push_back(zeros(output.shape, {output.dtype, device}));
      continue;
    }
    // Whoever has kept a slice's owner could still write there.
    const bool has_escaped = output.buffer.use_count() > 1;
    const Tensor result = make_stored(std::move(output.buffer), 0, output.dtype, output.shape,
                                      row_major_strides(output.shape));
    if (has_escaped) exec::detach(graph::Handle::node(result));
    results.push_back(result);
  }
  return results;
}

Device tile_device(const std::vector<TileInput>& inputs, const TileOptions& options, Device usual) {
  const Device device = options.device.value_or(inputs.empty() ? usual : inputs[0].tensor.device());
  for (const TileInput& input : inputs)
    check_same_device("tile_map", device, input.tensor.device());
  if (device.is_cuda() != usual.is_cuda()) {
    fail<ValueError>("tile_map: {}, and the operands are on {}",
                     usual.is_cuda() ? "a CudaKernel runs on a GPU" : "a function runs on the CPU",
                     to_string(device));
  }
  return device;
}

}  // namespace tilery::ops
