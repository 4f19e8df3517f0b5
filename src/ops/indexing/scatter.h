#pragma once

#include <string_view>

#include "kernels/indexing/jobs.cuh"
#include "ops/indexing/places.h"

// `values` have the dtype and device of the target, and broadcast to the picked shape.
namespace tilery::ops {

/// `x`, with `values` combined into its `places`, or into those of a `view` of it. It is pending.
Tensor scattered(std::string_view operation, const Tensor& x, const Places& places,
                 const Tensor& values, indexing::Combine combine, const Selection* view = nullptr);

}  // namespace tilery::ops
