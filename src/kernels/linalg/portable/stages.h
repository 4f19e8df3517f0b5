#pragma once

#include "kernels/linalg/portable/batch.h"

// What the host and the GPU's kernels agree on for matrices that are solved in stages.
namespace tilery::linalg {

/// The side of the squares in which a matrix is kept.
inline constexpr int square_side = 32;

constexpr int squares_along(int n) { return (n + square_side - 1) / square_side; }
constexpr int squares_in_triangle(int along) { return along * (along + 1) / 2; }

/// The rows of two solved parts that become one.
struct Merge {
  int begin;
  int middle;
  int end;

  constexpr bool is_trivial() const { return middle == begin || middle >= end; }
};

/// Parts double until they are as long as a square, and from there squares are split evenly. The
/// last merge must join two parts, so n is more than half a square.
class MergeTree {
 public:
  constexpr explicit MergeTree(int n) : n_(n), squares_(squares_along(n)) {
    while (1 << (levels_ - doublings) < squares_) ++levels_;
  }

  constexpr int levels() const { return levels_; }

  constexpr Merge at(int level, int row) const {
    if (level < doublings) {
      const int begin = row >> (level + 1) << (level + 1);
      return {begin, begin + (1 << level), clipped(begin + (2 << level))};
    }
    const int depth = levels_ - 1 - level;
    const int part = (((row / square_side + 1) << depth) - 1) / squares_;
    const auto edge = [&](int half) { return (half * squares_ >> (depth + 1)) * square_side; };
    return {edge(2 * part), edge(2 * part + 1), clipped(edge(2 * part + 2))};
  }

 private:
  static constexpr int doublings = 5;
  static_assert(1 << doublings == square_side);

  constexpr int clipped(int row) const { return row < n_ ? row : n_; }

  int n_;
  int squares_;
  int levels_ = doublings;
};

/// Where one matrix's working memory has what, counted in reals.
struct StagedLayout {
  /// The most blocks that share the reduction of a matrix.
  static constexpr int max_blocks = 8;

  /// `n`, rounded up to whole squares: the length of every row here.
  int side;
  /// The squares of the lower triangle come first, by rows; those on the diagonal are whole.
  int taus;
  /// Two rounds of each block's share of a product.
  int shares;
  int diagonal;
  int neighbours;
  /// The factor of `scale_cells`, and then the spoiler.
  int notes;
  /// These three are there if vectors are wanted; the last two for each level of merges.
  int reflectors;
  int poles;
  int merged_vectors;
  int size;

  constexpr StagedLayout(int n, int parts, bool wants_vectors)
      : side(squares_along(n) * square_side),
        taus(squares_in_triangle(squares_along(n)) * square_side * square_side * parts),
        shares(taus + side * parts),
        diagonal(shares + 2 * max_blocks * side * parts),
        neighbours(diagonal + side),
        notes(neighbours + side),
        reflectors(notes + square_side),
        poles(reflectors + n * side * parts),
        merged_vectors(poles + 2 * MergeTree(n).levels() * side),
        size(wants_vectors ? merged_vectors + 4 * MergeTree(n).levels() * side : reflectors) {}
};

/// What each stage is told.
struct Staged {
  Batch batch;
  StagedLayout layout;
  /// For one matrix after another.
  void* memory;
};

}  // namespace tilery::linalg
