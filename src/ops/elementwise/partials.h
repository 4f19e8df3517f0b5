#pragma once

#include <string_view>

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// The derivative of a smooth elementwise function with respect to one operand, at `call`. Nothing
/// if it is not one of those.
std::optional<Tensor> partial_of(std::string_view function, std::size_t operand,
                                 const Forward& call);

}  // namespace tilery::ops
