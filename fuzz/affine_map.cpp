#include "tilery/affine_map.h"

#include <optional>

#include "fuzz.h"
#include "tilery/error.h"

using namespace tilery;

void try_input(std::string_view text) {
  std::optional<AffineMap> map;
  try {
    map = AffineMap::parse(
        text, text.find('[') == text.npos ? AffineMap::Symbols{} : AffineMap::Symbols{{"n", 7}});
  } catch (const Error&) {
    return;
  }
  require(AffineMap::parse(to_string(*map)) == *map);
  try {
    const auto rank = static_cast<std::size_t>(map->dimension_count());
    const TileSlice slice = map->slice(Point(rank, 3), Shape(rank, 5));
    const AffineMap simple = map->simplify(Shape(rank, 8));
    for (std::int64_t place = 3; place < 8; ++place) {
      const Point image = (*map)(Point(rank, place));
      require(simple(Point(rank, place)) == image);
      for (std::size_t i = 0; i < image.size(); ++i) {
        require(image[i] >= slice.offsets[i] && image[i] - slice.offsets[i] < slice.sizes[i]);
      }
    }
  } catch (const OverflowError&) {
    return;
  }
}
