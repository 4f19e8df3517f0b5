#pragma once

#include <string_view>

#include "kernels/indexing/jobs.cuh"
#include "ops/indexing/places.h"

// `values` have the dtype and device of the target, and broadcast to the picked shape.
namespace tilery::ops {

/// `x`, with `values` combined into the `places` of its `selection`. It is pending.
Tensor scattered(std::string_view operation, const Tensor& x, const Selection& selection,
                 const Places& places, const Tensor& values, indexing::Combine combine);

/// Writes to the memory of `view`, which is stored, and which neither indices nor values read.
void scatter_in_place(const Tensor& view, const Places& places, const Tensor& values);

}  // namespace tilery::ops
