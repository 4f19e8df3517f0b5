#include "cpu/panels.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/jit.h"
#include "runtime/scratch.h"

namespace tilery::cpu {
namespace {

/// For all panels of a tile, less their padding: half of a small second cache.
constexpr std::int64_t panel_bytes = 256 << 10;
/// Smaller operands come from a cache, where the extra copy costs more than it saves.
constexpr std::int64_t min_panelled_bytes = 12 << 20;
/// Rows that lie closer are read like one.
constexpr std::int64_t min_row_distance = 2048;
/// A multiple of every square's side.
constexpr std::int64_t min_panel_edge = 64;

int unused_buffer(const ir::Kernel& kernel) {
  int last = 0;
  for (const ir::Value& value : kernel.values) last = std::max(last, value.access.buffer);
  for (const ir::Store& store : kernel.stores) last = std::max(last, store.access.buffer);
  return last + 1;
}

}  // namespace

std::optional<Panels> Panels::choose(const ir::Kernel& kernel,
                                     const schedule::Transposition& transposition) {
  std::int64_t point_bytes = 0;
  for (const ir::ValueId id : transposition.loads) point_bytes += size_of(kernel.values[id].type);
  const ir::Value& first = kernel.values[transposition.loads[0]];
  const auto step_bytes = [&](ir::Var var) {
    return absolute(schedule::stride(kernel, first.access, var)) * size_of(first.type);
  };
  const ir::Var along = transposition.along;
  const ir::Var last = kernel.loops.back();
  const auto points = std::bit_floor<std::uint64_t>(panel_bytes / point_bytes);
  const bool is_large =
      schedule::footprint(kernel, first.access) >= min_panelled_bytes / point_bytes;
  const bool has_far_rows = step_bytes(along) < line_bytes && step_bytes(last) >= min_row_distance;
  // With fewer than two squares, the fill would have no loop along them.
  const bool fits = points >= min_panel_edge * min_panel_edge &&
                    kernel.extents[along] >= 2 * min_panel_edge &&
                    kernel.extents[last] >= min_panel_edge;
  if (!is_large || !has_far_rows || !fits) return std::nullopt;
  Panels result;
  result.first_buffer_ = unused_buffer(kernel);
  result.height_ = std::int64_t{1} << (std::countr_zero(points) / 2);
  result.width_ = static_cast<std::int64_t>(points) / result.height_;
  for (const ir::ValueId id : transposition.loads) {
    const int bytes = size_of(kernel.values[id].type);
    // One line more, so that a square's rows fall in different sets of the cache.
    result.panels_.push_back({id, bytes, result.width_ + line_bytes / bytes});
  }
  return result;
}

ir::Access Panels::access(const ir::Kernel& kernel, std::size_t panel) const {
  const auto loops = std::span(kernel.loops).last(2);
  return {first_buffer_ + static_cast<int>(panel),
          ir::Expr::variable(loops[0]) * panels_[panel].pitch + ir::Expr::variable(loops[1])};
}

ir::Kernel Panels::fill(ir::Kernel kernel) const {
  const auto values = std::exchange(kernel.values, {});
  kernel.stores.clear();
  for (std::size_t i = 0; i < panels_.size(); ++i) {
    kernel.values.push_back(values[panels_[i].load]);
    kernel.stores.push_back({access(kernel, i), static_cast<ir::ValueId>(i)});
  }
  return kernel;
}

ir::Kernel Panels::rest(ir::Kernel kernel) const {
  for (std::size_t i = 0; i < panels_.size(); ++i) {
    kernel.values[panels_[i].load].access = access(kernel, i);
  }
  return kernel;
}

index::Extents Panels::tile(const ir::Kernel& kernel) const {
  index::Extents tile(kernel.loops.size() - 2, 1);
  tile.push_back(min(height_, kernel.extents[kernel.loops.end()[-2]]));
  tile.push_back(min(width_, kernel.extents[kernel.loops.back()]));
  return tile;
}

std::vector<std::byte*> Panels::buffers_for(std::span<const tiles::Piece> tile,
                                            std::span<std::byte* const> buffers) const {
  const auto bytes_of = [&](const Panel& panel) {
    return height_ * panel.pitch * panel.value_bytes;
  };
  std::int64_t bytes = 0;
  for (const Panel& panel : panels_) bytes += bytes_of(panel);
  auto place = reinterpret_cast<std::uintptr_t>(runtime::thread_scratch(bytes));
  std::vector<std::byte*> all(buffers.begin(), buffers.begin() + first_buffer_);
  for (const Panel& panel : panels_) {
    // The kernels count from the corner of the whole domain.
    const auto corner = tile.last(2)[0].offset * panel.pitch + tile.back().offset;
    all.push_back(reinterpret_cast<std::byte*>(place - corner * panel.value_bytes));
    place += bytes_of(panel);
  }
  return all;
}

}  // namespace tilery::cpu
