#include <algorithm>
#include <span>

#include "core/shape.h"
#include "kernels/custom/job.h"
#include "runtime/counters.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"
#include "runtime/threads.h"

namespace tilery::custom {
namespace {

using kernel::SliceAxis;

/// Copies a slice whose halo passes the input's border to row-major memory.
class Gather {
 public:
  Gather(const TileOperand& input, const tiles::Box& tile, const UntypedView& slice, std::byte* to)
      : input_(input), tile_(tile), axes_(slice.axes), item_(itemsize(input.dtype)), to_(to) {}

  /// `from` is null beyond a constant border.
  void copy(std::size_t axis, const std::byte* from) {
    if (axis == axes_.size()) return append(from != nullptr ? from : constant(), 1);
    const auto& whole = input_.axes[axis];
    const std::int64_t offset = axis < tile_.size() ? tile_[axis].offset : 0;
    const std::int64_t end = offset + axes_[axis].end;
    const bool is_dense = from != nullptr && axis + 1 == axes_.size() && whole.stride == 1;
    for (std::int64_t i = offset + axes_[axis].begin; i < end;) {
      const std::int64_t source = kernel::detail::fold(i, whole.extent, input_.border);
      if (is_dense && i >= 0 && i < whole.extent) {
        const std::int64_t run = std::min(end, whole.extent) - i;
        append(from + i * item_, run);
        i += run;
      } else {
        const bool is_constant = from == nullptr || source < 0;
        copy(axis + 1, is_constant ? nullptr : from + source * whole.stride * item_);
        ++i;
      }
    }
  }

 private:
  const std::byte* constant() const { return reinterpret_cast<const std::byte*>(&input_.constant); }

  void append(const std::byte* from, std::int64_t count) {
    to_ = std::copy_n(from, count * item_, to_);
  }

  const TileOperand& input_;
  const tiles::Box& tile_;
  const std::vector<SliceAxis>& axes_;
  std::int64_t item_;
  std::byte* to_;
};

void move_to_padded_copy(UntypedView& slice, const TileOperand& input, const tiles::Box& tile) {
  Shape shape;
  for (const SliceAxis& axis : slice.axes) shape.push_back(axis.end - axis.begin);
  check_shape("tile_map", shape);
  const runtime::BufferPtr buffer = runtime::allocate_host(byte_count(shape, slice.dtype));
  Gather(input, tile, slice, buffer->data).copy(0, input.first);
  const Strides strides = row_major_strides(shape);
  std::int64_t origin = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    slice.axes[i].stride = strides[i];
    origin -= slice.axes[i].begin * strides[i];
  }
  slice.data = buffer->data + origin * itemsize(slice.dtype);
  slice.owner = buffer;
}

/// `axes` are those of a box in row-major memory.
void fill_with_zeros(std::byte* data, std::span<const SliceAxis> axes, std::int64_t item) {
  std::int64_t run = 1;
  for (; !axes.empty() && axes.back().stride == run; axes = axes.first(axes.size() - 1)) {
    run *= axes.back().size;
  }
  const auto fill = [&](const auto& self, std::byte* at, std::size_t axis) -> void {
    if (axis == axes.size()) return std::fill(at, at + run * item, std::byte{});
    for (std::int64_t i = 0; i < axes[axis].size; ++i) {
      self(self, at + i * axes[axis].stride * item, axis + 1);
    }
  };
  fill(fill, data, 0);
}

UntypedView slice_of(const TileOperand& operand, const tiles::Tiling& tiling,
                     const tiles::Box& tile) {
  UntypedView slice{.dtype = operand.dtype, .axes = {}, .owner = operand.buffer};
  slice.axes.reserve(operand.axes.size());
  std::int64_t origin = 0;
  bool passes_border = false;
  for (std::size_t i = 0; i < operand.axes.size(); ++i) {
    const auto& axis = operand.axes[i];
    const bool is_cut = operand.role != Role::whole && i < tile.size();
    if (is_cut && operand.role == Role::per_tile) {
      origin += tile[i].offset / tiling.tile[i] * axis.stride;
      continue;
    }
    const tiles::Piece piece = is_cut ? tile[i] : tiles::Piece{0, axis.extent};
    origin += piece.offset * axis.stride;
    passes_border |= axis.is_passed_by(piece);
    slice.axes.push_back(axis.slice(piece, operand.border));
  }
  if (operand.first == nullptr) return slice;
  const std::int64_t item = itemsize(operand.dtype);
  slice.data = operand.first + origin * item;
  if (passes_border && operand.border != Border::clipped) move_to_padded_copy(slice, operand, tile);
  // Tile by tile, so that the function finds the memory in its core's cache.
  if (operand.is_zeroed) fill_with_zeros(operand.first + origin * item, slice.axes, item);
  return slice;
}

HostTile tile_of(const Job& job, std::int64_t number) {
  HostTile tile;
  tile.pieces.resize(job.tiling.domain.size());
  job.tiling.locate(number, tile.pieces);
  for (const auto& x : job.inputs) tile.inputs.push_back(slice_of(x, job.tiling, tile.pieces));
  for (const auto& y : job.outputs) tile.outputs.push_back(slice_of(y, job.tiling, tile.pieces));
  return tile;
}

}  // namespace

Kernel compile_for_cpu(const HostFunction& function) {
  return [function](const Job& job) {
    ++runtime::counters().launches;
    runtime::parallel_for(job.tiling.count(), [&](std::int64_t number) {
      const HostTile tile = tile_of(job, number);
      const runtime::OutsideWork outside;
      function(tile);
    });
  };
}

}  // namespace tilery::custom
