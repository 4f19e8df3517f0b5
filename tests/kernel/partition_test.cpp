#include "tilery/kernel/partition.h"

#include <gtest/gtest.h>

#include <climits>
#include <cstdint>
#include <vector>

namespace tilery::kernel {
namespace {

TEST(Partition, MatchesDealingElementsInTurn) {
  for (int total = 0; total <= 70; ++total) {
    for (int parts = 1; parts <= 80; ++parts) {
      std::vector<int> dealt(parts);
      for (int i = 0; i < total; ++i) ++dealt[i % parts];
      int offset = 0;
      for (int part = 0; part < parts; offset += dealt[part++]) {
        ASSERT_EQ(partition(total, parts, part).offset, offset) << total << " in " << parts;
        ASSERT_EQ(partition(total, parts, part).size, dealt[part]) << total << " in " << parts;
      }
    }
  }
}

TEST(Partition, TilesCoverEveryRangeOfANarrowType) {
  for (int total = 0; total <= UINT8_MAX; ++total) {
    const auto narrow = static_cast<std::uint8_t>(total);
    for (int tile = 1; tile <= UINT8_MAX; ++tile) {
      int index = 0;
      for (int offset = 0; offset < total; offset += tile, ++index) {
        ASSERT_EQ(tile_at(narrow, tile, index).offset, offset);
        ASSERT_EQ(tile_at(narrow, tile, index).size, std::min(tile, total - offset));
      }
      ASSERT_EQ(tile_count(narrow, tile), index) << total << " by " << tile;
    }
  }
}

// Signed overflow in a constant expression does not compile.
template <class I>
constexpr bool last_pieces_end_at(I total) {
  for (const I n : {I{1}, I{2}, I{3}, I{1024}, total / 2, total / 2 + 1, total - 1, total}) {
    const Piece<I> part = partition(total, n, n - 1);
    const Piece<I> tile = tile_at(total, n, tile_count(total, n) - 1);
    if (part.size != total / n || part.offset != total - part.size) return false;
    if (tile.size != (total - 1) % n + 1 || tile.offset != total - tile.size) return false;
  }
  return true;
}
static_assert(last_pieces_end_at(INT_MAX) && last_pieces_end_at(LLONG_MAX));
static_assert(last_pieces_end_at(UINT_MAX) && last_pieces_end_at(ULLONG_MAX));

}  // namespace
}  // namespace tilery::kernel
