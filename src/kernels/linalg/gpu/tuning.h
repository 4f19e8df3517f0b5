#pragma once

#include <array>
#include <span>

// The numbers that make the GPU's eigensolvers fast, found on an H200. Arrays have an entry for
// each size of element: 4, 8 and 16 bytes.
namespace tilery::linalg::tuning {

template <class T>
using ByElement = std::array<T, 3>;

/// Up to this n a matrix's rows lie in the registers of several lanes. Then it is solved in stages.
inline constexpr ByElement<int> max_by_rows{44, 32, 26};
/// Beyond this n, sizes share the kernel of the next multiple of `size_step`.
inline constexpr int max_exact_size = 32;
inline constexpr int size_step = 4;
/// A team has as few lanes as keep each one's rows within so many registers.
inline constexpr ByElement<int> row_registers{132, 144, 144};
/// Beyond this n, two lanes for a matrix leave too few warps.
inline constexpr ByElement<int> max_by_pairs{12, 8, 8};
/// What a lane needs besides.
inline constexpr ByElement<int> other_registers{36, 56, 72};

/// For values alone, teams reduce matrices in turn as long as that leaves so many warps.
inline constexpr int busy_warps = 1024;

/// The stages for matrices of up to `side` rows. Clusters of blocks help a lone matrix and slow a
/// large batch, and the choice must not depend on the batch, since it orders sums.
struct Stages {
  int side;
  // Reducing: the warps of a block, the blocks of a cluster, and the updates that are delayed.
  int warps;
  int blocks;
  int delay;
  int reduce_registers;
  /// Expanding: a thread's columns.
  int strip_columns;
  // Reflecting: the lanes of a team, and its columns.
  int lanes;
  int columns;
  int reflect_registers;
};

// clang-format off
inline constexpr auto stages_of_4 = std::to_array<Stages>({
    {  64,  1, 1, 2, 128,   2,    2, 2, 128},
    {  96,  2, 1, 2, 128,   1,    4, 4, 168},
    { 128,  4, 1, 2,  80,   2,    4, 2, 128},
    { 192,  6, 1, 4, 128,   2,    8, 4, 168},
    { 256,  8, 1, 4, 128,   2,    8, 2, 128},
    { 384, 12, 1, 4,  80,   2,   16, 4, 168},
    { 512, 16, 1, 8, 128,   2,   16, 4, 168},
    { 640, 16, 1, 8, 128,   2,   32, 4, 168},
    { 768, 16, 2, 8, 128,   2,   32, 4, 168},
    { 896, 16, 2, 8, 128,   2,   32, 4, 168},
    {1024, 16, 4, 8, 128,   2,   32, 4, 168},
});
inline constexpr auto stages_of_8 = std::to_array<Stages>({
    {  64,  1, 1, 4, 255,   2,    4, 2, 128},
    {  96,  2, 1, 4, 255,   1,    4, 2, 168},
    { 128,  4, 1, 4, 128,   2,    8, 2, 128},
    { 192,  6, 1, 4, 168,   2,    8, 2, 168},
    { 256,  8, 1, 4, 128,   2,   16, 2, 128},
    { 384, 16, 1, 4, 128,   2,   16, 2, 168},
    { 512, 16, 2, 4, 128,   2,   32, 2, 128},
    { 768, 16, 4, 4, 128,   2,   32, 2, 168},
    {1024, 16, 8, 4, 128,   2,   32, 2, 255},
});
inline constexpr auto stages_of_16 = std::to_array<Stages>({
    {  32,  1, 1, 2, 255,   2,    2, 2, 255},
    {  64,  1, 1, 4, 255,   2,    4, 2, 255},
    {  96,  2, 1, 4, 255,   1,    8, 2, 255},
    { 128,  4, 1, 4, 255,   2,    8, 2, 255},
    { 192,  8, 1, 4, 255,   2,   16, 2, 255},
    { 256,  8, 1, 4, 255,   2,   16, 2, 255},
    { 384,  8, 2, 4, 255,   2,   32, 2, 255},
    { 512,  8, 4, 4, 255,   2,   32, 2, 255},
    { 768,  8, 8, 4, 255,   2,   32, 1, 255},
    {1024,  8, 8, 2, 255,   2,   32, 1, 255},
});
// clang-format on
inline constexpr ByElement<std::span<const Stages>> stages{stages_of_4, stages_of_8, stages_of_16};

/// The rows of a strip, as bytes of one of its columns.
inline constexpr int strip_bytes = 128;
inline constexpr int reflecting_warps = 4;
/// A panel has up to so many reflectors, in up to so many bytes.
inline constexpr int max_panel = 16;
inline constexpr int panel_bytes = 16 << 10;

}  // namespace tilery::linalg::tuning
