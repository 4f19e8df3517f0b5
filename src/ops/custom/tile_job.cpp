#include "ops/custom/tile_job.h"

#include <algorithm>

#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "kernels/library.h"

namespace tilery::ops {
namespace {

using custom::Border;
using custom::Role;
using custom::TileOperand;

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
Shape choose_tile(const Shape& domain, kernels::Preferences::CustomTile wanted) {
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

}  // namespace

custom::Job tile_job(const std::vector<TileInput>& inputs, const std::vector<TileOutput>& outputs,
                     const TileOptions& options, Device device) {
  custom::Job job;
  auto& [domain, tile] = job.tiling;
  domain = domain_of(inputs, options);
  tile = options.tile ? checked_tile(domain, *options.tile)
                      : choose_tile(domain, kernels::library_of(device).preferences.custom_tile);
  for (const TileInput& input : inputs) {
    job.inputs.push_back(describe_input(input, job.inputs.size(), domain));
  }
  for (const TileOutput& output : outputs) {
    if (output.per_tile && !options.tile) {
      fail<ValueError>("tile_map: output {} is per tile, so give a tile", job.outputs.size());
    }
    job.outputs.push_back(describe_output(output, job.tiling));
  }
  return job;
}

}  // namespace tilery::ops
