#pragma once

#include <random>
#include <string>
#include <vector>

#include "tilery/affine_map.h"

namespace tilery::test {

/// An expression that is printed and computed without the library.
struct Tree {
  enum class Op : std::uint8_t { dimension, add, subtract, shift, scale, floordiv, ceildiv, mod };

  Op op = Op::dimension;
  /// The dimension, or the constant operand.
  std::int64_t number = 0;
  std::vector<Tree> children{};

  std::int64_t operator()(const Point& point) const;
  std::string mlir() const;
  std::string isl() const;
};

/// Limits of the random numbers. Each is drawn evenly in its logarithm.
struct Magnitudes {
  std::int64_t factor;
  std::int64_t divisor;
  std::int64_t offset;
  std::int64_t size;
};

/// One to three dimensions and results, each up to five operations deep, and a tile.
class RandomMap {
 public:
  RandomMap(unsigned seed, const Magnitudes& magnitudes);

  std::string text() const;
  /// The map and the tile, for the message of a failure.
  std::string description() const;

  std::vector<Tree> results;
  Point offsets;
  Shape sizes;

 private:
  std::int64_t below(std::size_t count);
  std::int64_t positive(std::int64_t limit);
  std::int64_t with_sign(std::int64_t limit);
  Tree tree(std::int64_t depth);

  Magnitudes magnitudes_;
  std::mt19937_64 random_;
};

bool box_contains(const Point& offsets, const Shape& sizes, const Point& point);

}  // namespace tilery::test
