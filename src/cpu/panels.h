#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "schedule/layout.h"
#include "tile/tiling.h"

namespace tilery::cpu {

/// Scratch memory for one tile of each transposed operand, turned to lie like the output. Through
/// panels, every operand is walked along its own rows. Without, a square touches dozens of rows of
/// each, and rows that are a power of two apart evict one another from the caches.
class Panels {
 public:
  /// Nothing if the transposition is too small to gain. `along` is the last loop but one.
  static std::optional<Panels> choose(const ir::Kernel& kernel,
                                      const schedule::Transposition& transposition);

  /// The part of `kernel` that fills the panels.
  ir::Kernel fill(ir::Kernel kernel) const;
  /// All the rest of `kernel`, which reads them.
  ir::Kernel rest(ir::Kernel kernel) const;
  /// The extents of a tile of the size of a panel.
  index::Extents tile(const ir::Kernel& kernel) const;

  bool holds(const ir::Access& access) const { return access.buffer >= first_buffer_; }

  /// The buffers of both parts for one tile, with panels in the calling thread's scratch memory.
  std::vector<std::byte*> buffers_for(std::span<const tiles::Piece> tile,
                                      std::span<std::byte* const> buffers) const;

 private:
  struct Panel {
    ir::ValueId load;
    std::int64_t value_bytes;
    /// In values, from one row to the next.
    std::int64_t pitch;
  };

  ir::Access access(const ir::Kernel& kernel, std::size_t panel) const;

  std::vector<Panel> panels_;
  int first_buffer_ = 0;
  std::int64_t height_ = 0;
  std::int64_t width_ = 0;
};

}  // namespace tilery::cpu
