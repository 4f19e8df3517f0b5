#include "tile/tiling.h"

#include "core/checked.h"
#include "index/range.h"
#include "index/simplify.h"

namespace tilery::tiles {

std::int64_t Tiling::count() const {
  std::int64_t total = 1;
  for (std::size_t i = 0; i < domain.size(); ++i) total *= kernel::tile_count(domain[i], tile[i]);
  return total;
}

void Tiling::locate(std::int64_t number, std::span<Piece> box) const {
  for (auto i = domain.size(); i-- > 0;) {
    const auto tiles = kernel::tile_count(domain[i], tile[i]);
    box[i] = kernel::tile_at(domain[i], tile[i], number % tiles);
    number /= tiles;
  }
}

Box slice(const index::Map& map, const Box& tile) {
  index::Map from_corner = index::identity_map(tile.size());
  index::Extents sizes;
  for (std::size_t i = 0; i < tile.size(); ++i) {
    from_corner[i] += tile[i].offset;
    sizes.push_back(tile[i].size);
  }
  Box box;
  for (const index::Expr& expr : map) {
    const auto [low, high] = index::range(index::compose(expr, from_corner, sizes), sizes);
    box.push_back({low, checked_add(checked_add(high, -low), 1)});
  }
  return box;
}

}  // namespace tilery::tiles
