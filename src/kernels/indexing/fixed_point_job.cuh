#pragma once

#include "kernels/indexing/jobs.cuh"

// What the host and the kernels of fixed_point.cuh agree on.
namespace tilery::indexing {

/// Of the biased exponents of some values.
struct Exponents {
  int highest;
  /// How far the lowest, but for that of zeros, lies below infinity's.
  int depth;
};

/// A cell is an element of the target, counted in [lines, places, run]. There are at most 2^30
/// cells and 2^33 values.
struct FixedPointSum {
  Scatter job;
  /// Of all values, and then of those that each block of `prepare_limbs` saw.
  Exponents* exponents;
  /// The highest exponent of each cell, if one will not do for all.
  int* scales;
  /// [planes, cells, words]: a cell's sum, from its highest limb on. Most values reach only the
  /// first plane, which then has the cache to itself.
  unsigned long long* limbs;
  /// What a value gives to a limb is so short that no sum overflows.
  long long limb_bits;
};

inline constexpr int limb_planes = 2;
/// A plane has a word for so many bytes of a value.
inline constexpr int bytes_for_word = 4;

/// A thread takes `share_steps` entries that are `share_rows` apart.
inline constexpr int share_rows = 32;
inline constexpr int share_steps = 8;
/// A thread takes so many cells of the target.
inline constexpr int total_steps = 4;

}  // namespace tilery::indexing
