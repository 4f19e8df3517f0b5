#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tilery/tensor.h"

// Sums of products. A result has the promoted dtype of its operands: integers wrap, bool sums are
// `any`, and halves accumulate in float32. Large floating-point products go to OpenBLAS or cuBLAS;
// the others fuse with what is around them.
namespace tilery {

/// Python's `a @ b`: multiplies the matrices in the last two axes and broadcasts the rest. A vector
/// is a row on the left and a column on the right, and its added axis is dropped again.
TILERY_API Tensor matmul(const Tensor& a, const Tensor& b);

/// Sums over the last `count` axes of `a` and the first `count` of `b`. The result has the other
/// axes of `a`, then those of `b`.
TILERY_API Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);
/// Pairs each of `a_axes` with the one of `b_axes` in the same place.
TILERY_API Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes,
                            const Axes& b_axes);

/// The sum of `conj(a) * b` along `axis` of each. The other axes broadcast.
TILERY_API Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);

/// NumPy's `dot`: sums over the last axis of `a` and the last but one, or the only one, of `b`.
/// With a tensor of no axes it multiplies.
TILERY_API Tensor dot(const Tensor& a, const Tensor& b);

/// The matrix of all products of the elements of `a` and those of `b`, each in row-major order.
TILERY_API Tensor outer(const Tensor& a, const Tensor& b);

/// Einstein's notation as NumPy writes it, such as "...ij,...jk->...ik" or "ii". Operands are
/// contracted in pairs, each time the pair that leaves the fewest elements.
TILERY_API Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

struct TraceOptions {
  std::int64_t offset = 0;
  int axis1 = -2;
  int axis2 = -1;
  /// As for `sum`.
  std::optional<DType> dtype{};
};

/// The sum of a diagonal.
TILERY_API Tensor trace(const Tensor& x, const TraceOptions& options = {});

}  // namespace tilery
