#pragma once

#include "graph/operation.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

Tensor reduced_tangent(const graph::Reduce& reduce, const Forward& call);
/// Of a variance or a standard deviation, whose operands are the values and the divisor.
Tensor spread_tangent(const Forward& call, const std::vector<int>& axes, bool is_deviation,
                      bool skips_nan);
/// For an input of `shape`.
Tensor reduced_cotangent(const graph::Reduce& reduce, const Shape& shape, const Tensor& cotangent);

/// For a scan by the built-in reducer of that name. `x` has the dtype of the result.
Tensor scanned_tangent(std::string_view reducer, int axis, const Tensor& x, const Tensor& result,
                       const Tensor& tangent);

/// `x` with `axes` joined in one, which is the last.
Tensor joined_last(const Tensor& x, const std::vector<int>& axes);

/// Whether `x` is what a minimum or maximum has chosen.
Tensor is_chosen(const Tensor& x, const Tensor& extreme);

}  // namespace tilery::ops
