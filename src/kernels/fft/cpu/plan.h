// What a transform of one length does, and its tables. It fixes each operation on each number, so a
// line has the same bits however the lines are laid in lanes and threads.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/fft/job.h"

namespace tilery::fft {

template <class T>
using Table = std::vector<std::complex<T>>;

/// The lanes of the widest vector.
inline constexpr int max_lanes = 16;
/// A longer line is a matrix unless its length is prime, so that it fills the lanes by itself.
inline constexpr std::int64_t max_short_line = 64;
/// A length with a larger prime factor becomes a convolution.
inline constexpr int max_radix = 257;

/// Whether a length with small factors is taken in one pass, and never as a matrix.
bool is_short(std::int64_t length);

/// One step of Stockham's transform.
template <class T>
struct Step {
  int radix;
  /// The product of the later radices.
  std::int64_t rest;
  /// `radix - 1` for each of the `rest`.
  Table<T> twiddles;
  /// For an odd radix, forward root j * k for j and k from 1 to radix / 2; then spare rows of 0.
  Table<T> roots;
};

/// A transform that is short enough to stay in the cache.
template <class T>
struct Steps {
  std::int64_t n = 1;
  bool is_inverse = false;
  std::vector<Step<T>> steps;
};

/// Root `row * column`, in blocks of `max_lanes` columns.
template <class T>
struct Twiddles {
  std::int64_t rows = 0;
  /// For each block and row, the real parts and then the imaginary ones.
  std::vector<T> parts;
  /// If there are too many for the cache, this has the first root of each block and row, and
  /// `parts` has only the first block, less 1.
  Table<T> firsts;
};

/// A complex transform of a length with small factors. A long line is a matrix. Its columns are
/// transformed, twiddled and stored as rows; the columns of that, transformed, are the result.
template <class T>
struct Factors {
  Steps<T> first;
  Twiddles<T> twiddles;
  /// Has no steps if the line is short.
  Steps<T> second;
};

template <class T>
struct Plan {
  Plan(std::int64_t n, Sides sides, bool is_inverse);

  /// Cached.
  static std::shared_ptr<const Plan> of(std::int64_t n, Sides sides, bool is_inverse);

  bool is_paired() const { return sides != Sides::complex && n % 2 == 0; }
  bool is_convolution() const { return !chirp.empty(); }
  /// A real matrix of odd size, whose columns are taken in pairs.
  bool is_halved() const { return later_twiddles.rows > 0; }

  std::int64_t n;
  Sides sides;
  /// Of the complex transform within. The other inputs are zero, and the other outputs not needed.
  std::int64_t inputs;
  std::int64_t outputs;
  /// That of `factors`.
  std::int64_t length;
  Factors<T> factors;
  /// If the real numbers are taken in pairs, row 1 has the roots of `n`.
  Twiddles<T> mirror;
  /// If it is halved, `factors` has the twiddles of each pair's first column, and this the others.
  Twiddles<T> later_twiddles;
  /// For a convolution: root k² / 2, and the transform of the filter, over `length`.
  Table<T> chirp;
  Table<T> spectrum;
};

}  // namespace tilery::fft
