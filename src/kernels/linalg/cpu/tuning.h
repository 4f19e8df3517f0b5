// The numbers that suit the eigensolvers to an instruction set.
#pragma once

#include "kernels/linalg/cpu/basics.h"
#include "kernels/linalg/portable/batch.h"

TILERY_BEGIN_SOLVERS

namespace tuning {

/// With 32 vector registers, and not 16.
inline constexpr bool is_roomy = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 != 0;

/// Up to this size, two vectors of matrices gain more in the waits for square roots and divisions
/// than they lose in the cache.
constexpr int max_two_way(bool is_complex, SmallForm form) {
  if (form.by_jacobi) return 24;
  if (is_complex) return 16;
  return form.wants_vectors ? (is_roomy ? 24 : 32) : (is_roomy ? 32 : 48);
}

/// Two vectors of sums stay in registers for each of these reflectors, and for each of these rows.
inline constexpr int reflectors_in_block = is_roomy ? 8 : 4;
inline constexpr int rows_in_tile = is_roomy ? 8 : 4;

/// Divide and conquer starts from parts of this size.
inline constexpr int leaf_size = 8;

/// How many vectors of columns are found together. Few stay in the first cache. Many share what
/// they read, once that outgrows the second.
constexpr int vectors_in_strip(int n) { return n < 320 ? 2 : n < 640 ? 4 : 8; }

/// Matrices up to this size are fetched ahead. Larger ones would push the work out of the cache.
inline constexpr std::size_t max_fetched_bytes = 1 << 17;

/// The vector operations that are worth waking another thread for.
inline constexpr std::int64_t cost_of_a_share = 1 << 16;
/// The same in a pass of the reduction, for which the threads are awake.
inline constexpr int cost_of_a_band = 1 << 14;
inline constexpr int max_bands = 16;
/// From this size, threads gain more by sharing each of a few matrices than by taking one each.
inline constexpr int min_shared = 512;

}  // namespace tuning

TILERY_END_SOLVERS
