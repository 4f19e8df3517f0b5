#pragma once

#include <cstdint>
#include <optional>

#include "tilery/contraction.h"
#include "tilery/tensor.h"
#include "tilery/views.h"

// Linear systems and functions of each matrix in the last two axes, on the terms of
// decompositions.h.
namespace tilery::linalg {

// The array API has these in both places.
using tilery::diagonal, tilery::matmul, tilery::matrix_transpose, tilery::outer, tilery::tensordot,
    tilery::trace, tilery::vecdot;

struct SolveOptions {
  /// Computes at the call, and throws a ValueError that names the first singular matrix: one with
  /// a pivot of exactly 0. Otherwise the result is pending, and NaN for such a matrix.
  bool check = true;
};

/// x with a x = b. `b` is one vector, or else matrices whose batch broadcasts with that of `a`.
TILERY_API Tensor solve(const Tensor& a, const Tensor& b, const SolveOptions& options = {});
TILERY_API Tensor inv(const Tensor& a, const SolveOptions& options = {});

/// It overflows or underflows only if the result does.
TILERY_API Tensor det(const Tensor& a);

struct SlogdetResult {
  /// Of magnitude 1, or 0 for a singular matrix.
  Tensor sign;
  Tensor logabsdet;
};

TILERY_API SlogdetResult slogdet(const Tensor& a);

/// Keeps the dtype, unless `n` is negative: then it is a power of `inv(a)`.
TILERY_API Tensor matrix_power(const Tensor& a, std::int64_t n);

struct RankOptions {
  /// Singular values up to this times the largest count as 0. A tensor broadcasts with the batch.
  /// By default max(m, n) eps.
  std::optional<Operand> rtol{};
};

/// As int64.
TILERY_API Tensor matrix_rank(const Tensor& a, const RankOptions& options = {});
/// The Moore-Penrose pseudoinverse.
TILERY_API Tensor pinv(const Tensor& a, const RankOptions& options = {});

struct LstsqResult {
  Tensor solution;
  /// |a x - b|^2 for each column of `b`, whatever the rank and the shape.
  Tensor residuals;
  Tensor rank;
  Tensor singular_values;
};

/// The shortest x among those that minimise |a x - b|. `b` is as for `solve`.
TILERY_API LstsqResult lstsq(const Tensor& a, const Tensor& b, const RankOptions& options = {});

/// Of the vectors of 3 elements along `axis` of each. The other axes broadcast.
TILERY_API Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);

}  // namespace tilery::linalg
