#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tilery/reductions.h"
#include "tilery/tensor.h"

// All of these use NumPy's order: -0 equals +0, NaN comes after every number, and complex numbers
// go by their real parts and then their imaginary ones.
namespace tilery {

struct SortOptions {
  int axis = -1;
  /// The reverse order, so NaN comes first. Equal elements still keep their own order.
  bool descending = false;
  /// False allows equal elements to come in any order. No method gains from that at present.
  bool stable = true;
};

TILERY_API Tensor sort(const Tensor& x, const SortOptions& options = {});

/// The int64 positions along the axis that sort `x`.
TILERY_API Tensor argsort(const Tensor& x, const SortOptions& options = {});

enum class Side : std::uint8_t { left, right };

/// "left" or "right". Other text gives nothing.
TILERY_API std::optional<Side> side_from_name(std::string_view name);

struct SearchOptions {
  /// Whether a value goes before or after the elements that equal it.
  Side side = Side::left;
  /// The positions that sort the vector, if it is not in order itself.
  std::optional<Tensor> sorter{};
};

/// For each of `values`, the int64 position at which it would be inserted in the ascending vector.
TILERY_API Tensor searchsorted(const Tensor& sorted, const Operand& values,
                               const SearchOptions& options = {});

// The unique family evaluates at once. Values ascend, and each NaN is a value of its own.

struct UniqueAllResult {
  Tensor values;
  /// Where each value first occurs in the flattened input.
  Tensor indices;
  /// In the input's shape: the place of each element in `values`.
  Tensor inverse_indices;
  Tensor counts;
};

struct UniqueCountsResult {
  Tensor values;
  Tensor counts;
};

struct UniqueInverseResult {
  Tensor values;
  Tensor inverse_indices;
};

TILERY_API UniqueAllResult unique_all(const Tensor& x);
TILERY_API UniqueCountsResult unique_counts(const Tensor& x);
TILERY_API UniqueInverseResult unique_inverse(const Tensor& x);
TILERY_API Tensor unique_values(const Tensor& x);

/// Integers give float64. Any NaN, or no elements, gives NaN.
TILERY_API Tensor median(const Tensor& x, const ReduceOptions& options = {});

/// Interpolates linearly at the fractions `q`, each in [0, 1]. The axes of `q` come first.
TILERY_API Tensor quantile(const Tensor& x, const Operand& q, const ReduceOptions& options = {});

}  // namespace tilery
