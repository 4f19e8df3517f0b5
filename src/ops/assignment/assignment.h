#pragma once

#include <string_view>

#include "tilery/tensor.h"

// `operation` is a literal: the function that an error will name.
namespace tilery::ops {

/// `value` as a tensor of the dtype of `target` that broadcasts to `shape`.
Tensor fitted(std::string_view operation, const Operand& value, const Tensor& target,
              const Shape& shape);

void assign(std::string_view operation, Tensor& target, const Indices& indices, Operand value);

/// Likewise, into the memory of the stored `target`, whoever else holds that.
void assign_in_memory(std::string_view operation, const Tensor& target, const Indices& indices,
                      Operand value);

}  // namespace tilery::ops
