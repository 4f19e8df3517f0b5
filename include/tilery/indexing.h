#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tilery/tensor.h"

// Indexing by data. Indices are of any integer dtype, and a negative one counts from the end. They
// are checked at the call, where one out of range is an IndexError.
namespace tilery {

/// The axes of `indices` take the place of `axis`. Without an axis, of the flattened tensor.
TILERY_API Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {});

/// `indices` has the rank of `x`, and broadcasts with it along the other axes.
TILERY_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// An int64 vector for each axis: where the elements that are not zero lie, in row-major order.
/// Evaluates `x`, since their number depends on it.
TILERY_API std::vector<Tensor> nonzero(const Tensor& x);

/// `x` with `values`, broadcast and cast to fit, at `x[indices]`. Of several values for one place
/// the last wins.
TILERY_API Tensor scatter(const Tensor& x, const Indices& indices, const Operand& values);

/// `x` with every value added to its place, like NumPy's `add.at`. The bits are the same for any
/// number of threads.
TILERY_API Tensor scatter_add(const Tensor& x, const Indices& indices, const Operand& values);

/// NaN wins.
TILERY_API Tensor scatter_min(const Tensor& x, const Indices& indices, const Operand& values);
TILERY_API Tensor scatter_max(const Tensor& x, const Indices& indices, const Operand& values);

/// The same four at the places that `take_along_axis(x, indices, axis)` reads.
TILERY_API Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& values, int axis);
TILERY_API Tensor scatter_add(const Tensor& x, const Tensor& indices, const Operand& values,
                              int axis);
TILERY_API Tensor scatter_min(const Tensor& x, const Tensor& indices, const Operand& values,
                              int axis);
TILERY_API Tensor scatter_max(const Tensor& x, const Tensor& indices, const Operand& values,
                              int axis);

struct BincountOptions {
  /// One for each element. Real ones are summed as float64, complex ones as complex128.
  std::optional<Tensor> weights{};
  std::int64_t minlength = 0;
};

/// How often each of 0, 1, ..., max(x) occurs in a vector of integers, as int64.
TILERY_API Tensor bincount(const Tensor& x, const BincountOptions& options = {});

}  // namespace tilery
