#pragma once

#include <optional>

#include "tilery/reductions.h"

namespace tilery {

// These reduce the elements that are not NaN, with the dtypes of the functions in reductions.h.
TILERY_API Tensor nansum(const Tensor& x, const SumOptions& options = {});
TILERY_API Tensor nanprod(const Tensor& x, const SumOptions& options = {});
/// These five give NaN where all elements are NaN.
TILERY_API Tensor nanmean(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor nanvar(const Tensor& x, const VarianceOptions& options = {});
TILERY_API Tensor nanstd(const Tensor& x, const VarianceOptions& options = {});
TILERY_API Tensor nanmin(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor nanmax(const Tensor& x, const ReduceOptions& options = {});
/// For these two that is an error, so on floats they evaluate at once.
TILERY_API Tensor nanargmin(const Tensor& x, const ReduceOptions& options = {});
TILERY_API Tensor nanargmax(const Tensor& x, const ReduceOptions& options = {});

struct NanToNumOptions {
  double nan = 0;
  /// By default the dtype's largest and lowest finite numbers.
  std::optional<double> posinf{};
  std::optional<double> neginf{};
};

/// Replaces what is not finite, in each part of a complex number by itself.
TILERY_API Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {});

// These three take real numbers, and overflow nowhere on the way. Integers give float64, and halves
// compute in float32. As in any reduction, the default is all axes together.

/// exp(x) over its sum. NaN where that sum is 0, infinite or NaN.
TILERY_API Tensor softmax(const Tensor& x, const Axes& axes = {});
TILERY_API Tensor log_softmax(const Tensor& x, const Axes& axes = {});
/// log(sum(exp(x))). No elements give -inf.
TILERY_API Tensor logsumexp(const Tensor& x, const ReduceOptions& options = {});

}  // namespace tilery
