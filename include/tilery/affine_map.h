#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tilery/export.h"
#include "tilery/shape.h"

namespace tilery {

/// One index for each dimension or result.
using Point = std::vector<std::int64_t>;

/// How a result moves when one dimension grows, wherever the others stand.
enum class Monotonicity : std::uint8_t {
  constant,
  increasing,  ///< it never falls
  decreasing,  ///< it never rises
  neither,     ///< it rises somewhere and falls somewhere
  unknown,     ///< the analysis reached its limit of work
};

struct TileSlice;

/// A function from the indices of a loop nest to those of an operand, made of `+`, `-`,
/// `* constant`, `floordiv`, `ceildiv` and `mod`. It is immutable and cheap to copy.
///
/// A tile is the box of `sizes` points that starts at `offsets`. Offsets may be negative and sizes
/// zero. The work of every function has a limit that does not depend on them.
class TILERY_API AffineMap {
 public:
  using Symbols = std::map<std::string, std::int64_t>;

  /// Reads MLIR's syntax, such as "(i, j)[n] -> ((i + 1) mod n, j)", with or without
  /// `affine_map<...>`. Each symbol takes its value from `symbols`. An error names its column.
  static AffineMap parse(std::string_view text, const Symbols& symbols = {});

  int dimension_count() const;
  int result_count() const;

  Point operator()(const Point& point) const;

  /// The map that applies `inner` and then this one.
  AffineMap compose(const AffineMap& inner) const;

  /// A map with the same values from 0 up to `domain`, without the divisions that it needs only
  /// elsewhere.
  AffineMap simplify(const Shape& domain) const;

  /// On a tile, for each result and then for each dimension.
  std::vector<std::vector<Monotonicity>> monotonicity(const Point& offsets,
                                                      const Shape& sizes) const;

  /// The box of the operand that holds every index that a tile touches.
  TileSlice slice(const Point& offsets, const Shape& sizes) const;

  /// Cuts a tile into at most `limit` parts (1 to 64), where the map wraps and the slices of the
  /// parts are smaller in sum. An empty tile has none.
  std::vector<TileSlice> pieces(const Point& offsets, const Shape& sizes, int limit = 8) const;

  /// Whether both print alike. Maps that differ may still have the same values.
  bool operator==(const AffineMap& other) const;

  friend TILERY_API std::string to_string(const AffineMap& map);

 private:
  struct Definition;
  explicit AffineMap(Definition definition);

  std::shared_ptr<const Definition> definition_;
};

struct TileSlice {
  /// The box of the operand. All are 0 for an empty tile.
  Point offsets;
  Shape sizes;
  /// Whether the tile is known to touch every face of the box, so that no smaller box would do.
  bool tight = false;
  /// From positions in the tile to positions in the box, both counted from 0.
  AffineMap map;
  /// The tile, or the part of it that this piece serves.
  Point tile_offsets;
  Shape tile_sizes;
};

/// In MLIR's syntax, with dimensions named d0, d1, ... It parses back to an equal map.
TILERY_API std::string to_string(const AffineMap& map);

/// The name of the enumerator.
TILERY_API std::string to_string(Monotonicity monotonicity);

}  // namespace tilery
