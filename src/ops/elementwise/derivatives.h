#pragma once

#include "ops/transforms/rules.h"
#include "scalar/program.h"

namespace tilery::ops {

/// Of an elementwise function's name.
inline bool is_cast(std::string_view name) { return name.starts_with("to_"); }

Tangent elementwise_tangent(const scalar::Function& function, const Forward& call);

/// Each has the shape of the result, and is yet to be summed to that of its operand.
Tangents elementwise_cotangents(const scalar::Function& function, const Backward& call,
                                const Tensor& cotangent);

}  // namespace tilery::ops
