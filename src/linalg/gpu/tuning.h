#pragma once

#include <array>

// The numbers that make the GPU's eigensolvers fast, found on an H100. Arrays have an entry for
// each size of element: 4, 8 and 16 bytes.
namespace tilery::linalg::tuning {

template <class T>
using ByElement = std::array<T, 3>;

/// Up to this n a matrix is fastest in one thread's 255 registers, even if a few values spill.
inline constexpr ByElement<int> max_alone{13, 10, 7};
inline constexpr ByElement<int> max_alone_by_jacobi{6, 6, 4};

/// Then its rows lie in the registers of several lanes, and then it is solved in stages.
inline constexpr ByElement<int> max_by_rows{48, 32, 32};
/// Beyond this n, sizes share the kernel of the next multiple of `size_step`.
inline constexpr int max_exact_size = 32;
inline constexpr int size_step = 4;
/// A team has as few lanes as keep each one's rows within so many registers.
inline constexpr int row_registers = 144;
inline constexpr int min_lanes = 4;
/// What a lane needs besides.
inline constexpr ByElement<int> other_registers{40, 72, 104};

/// For values alone, a team reduces so many matrices in turn.
inline constexpr int max_rounds = 4;

/// The stages for matrices of up to `side` rows.
struct Stages {
  int side;
  // Reducing: the warps of a block, the blocks of a cluster, and the updates that are delayed.
  int warps;
  int blocks;
  int delay;
  /// Expanding: a thread's columns.
  int strip_columns;
  // Reflecting: a lane's rows and columns.
  int rows;
  int columns;
};

inline constexpr ByElement<std::array<Stages, 5>> stages{{
    {{{64, 1, 1, 2, 2, 32, 2},
      {128, 4, 1, 2, 2, 32, 2},
      {256, 8, 1, 4, 2, 32, 2},
      {512, 16, 1, 8, 2, 32, 2},
      {1024, 16, 4, 8, 2, 32, 2}}},
    {{{64, 1, 1, 4, 2, 16, 2},
      {128, 4, 1, 4, 2, 16, 2},
      {256, 8, 1, 4, 2, 16, 2},
      {512, 8, 2, 4, 2, 16, 2},
      {1024, 8, 4, 4, 2, 32, 2}}},
    {{{64, 1, 1, 4, 2, 16, 2},
      {128, 4, 1, 4, 2, 16, 2},
      {256, 8, 1, 4, 2, 16, 2},
      {512, 8, 2, 4, 2, 16, 2},
      {1024, 8, 4, 2, 2, 32, 1}}},
}};

/// The rows of a strip, as bytes of one of its columns.
inline constexpr int strip_bytes = 128;
inline constexpr int reflecting_warps = 4;
/// A panel has up to so many reflectors, in up to so many bytes.
inline constexpr int max_panel = 16;
inline constexpr int panel_bytes = 16 << 10;

}  // namespace tilery::linalg::tuning
