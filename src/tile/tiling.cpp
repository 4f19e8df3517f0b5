#include "tile/tiling.h"

#include "core/checked.h"
#include "index/extremes.h"
#include "index/simplify.h"

namespace tilery::tiles {

std::vector<std::int64_t> offsets_of(const Box& box) {
  std::vector<std::int64_t> offsets;
  for (const Piece& piece : box) offsets.push_back(piece.offset);
  return offsets;
}

std::vector<std::int64_t> sizes_of(const Box& box) {
  std::vector<std::int64_t> sizes;
  for (const Piece& piece : box) sizes.push_back(piece.size);
  return sizes;
}

std::int64_t point_count(const Box& box) {
  std::int64_t points = 1;
  for (const Piece& piece : box) points = saturating_mul(points, piece.size);
  return points;
}

std::int64_t tile_count(std::span<const std::int64_t> domain, std::span<const std::int64_t> tile) {
  std::int64_t total = 1;
  for (std::size_t i = 0; i < domain.size(); ++i) total *= kernel::tile_count(domain[i], tile[i]);
  return total;
}

void locate(std::span<const std::int64_t> domain, std::span<const std::int64_t> tile,
            std::int64_t number, std::span<Piece> box) {
  for (auto i = domain.size(); i-- > 0;) {
    const auto tiles = kernel::tile_count(domain[i], tile[i]);
    box[i] = kernel::tile_at(domain[i], tile[i], number % tiles);
    number /= tiles;
  }
}

Box slice(const index::Map& map, const Box& tile, bool* tight) {
  const auto corner = offsets_of(tile);
  const index::Extents sizes = sizes_of(tile);
  if (tight != nullptr) *tight = true;
  Box box;
  for (const index::Expr& expr : map) {
    const auto [range, exact] = index::extremes(index::restrict_to(expr, corner, sizes), sizes);
    if (index::Wide{range.max} - range.min >= INT64_MAX) {
      fail<OverflowError>("the size of {} to {} overflows 64 bits", range.min, range.max);
    }
    box.push_back({range.min, range.max - range.min + 1});
    if (tight != nullptr) *tight &= exact;
  }
  return box;
}

}  // namespace tilery::tiles
