#pragma once

#include <string_view>

#include "tilery/tensor.h"

// `operation` is a literal: the function that an error will name.
namespace tilery::ops {

/// `x[indices]`.
Tensor subscript(std::string_view operation, const Tensor& x, const Indices& indices);

/// The shape of `take_along_axis`, whose checks but that of the range it makes. `axis` is in
/// [0, rank).
Shape shape_along_axis(std::string_view operation, const Tensor& x, const Tensor& indices,
                       int axis);

}  // namespace tilery::ops
