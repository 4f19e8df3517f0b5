#pragma once

#include <algorithm>

#include "ops/transforms/rules.h"
#include "scalar/program.h"

namespace tilery::ops {

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// Of an elementwise function's name.
inline bool is_cast(std::string_view name) { return name.starts_with("to_"); }

Tangent elementwise_tangent(const scalar::Function& function, const Forward& call);

/// Each has the shape of the result, and is yet to be summed to that of its operand.
Tangents elementwise_cotangents(const scalar::Function& function, const Backward& call,
                                const Tensor& cotangent);

}  // namespace tilery::ops
