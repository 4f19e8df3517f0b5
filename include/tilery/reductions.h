#pragma once

#include <optional>

#include "tilery/tensor.h"

// Reductions give the same bits for any number of threads. Halves accumulate in float32.
namespace tilery {

struct ReduceOptions {
  Axes axes{};
  bool keepdims = false;
};

struct SumOptions {
  Axes axes{};
  bool keepdims = false;
  /// By default bool and signed integers give int64, unsigned ones uint64, the rest their own.
  std::optional<DType> dtype{};
};

struct VarianceOptions {
  Axes axes{};
  bool keepdims = false;
  /// Taken from the count before dividing: 1 gives the sample variance.
  double correction = 0;
};

TILERY_API Tensor sum(const Tensor& x, const SumOptions& options = {});
TILERY_API Tensor prod(const Tensor& x, const SumOptions& options = {});

/// Integers give float64, and no elements give NaN.
TILERY_API Tensor mean(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor var(const Tensor& x, const VarianceOptions& options = {});
/// The array API's `std`, a name that C++ has taken.
TILERY_API Tensor stddev(const Tensor& x, const VarianceOptions& options = {});

/// NaN wins. Reducing an empty axis is an error.
TILERY_API Tensor min(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor max(const Tensor& x, const ReduceOptions& options = {});
/// The first NaN, or else the first extreme, as an int64 row-major position in the reduced axes.
TILERY_API Tensor argmin(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor argmax(const Tensor& x, const ReduceOptions& options = {});

TILERY_API Tensor any(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor all(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor count_nonzero(const Tensor& x, const ReduceOptions& options = {});

}  // namespace tilery
