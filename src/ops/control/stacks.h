#pragma once

#include "tilery/tensor.h"

// A stack has items along its first axis. The number of one is an int64 of rank 0, and in range.
namespace tilery::ops {

Tensor stack_of(std::int64_t count, const Tensor& item);
Tensor item_of(const Tensor& stack, const Tensor& number);
Tensor with_item(const Tensor& stack, const Tensor& number, const Tensor& item);

}  // namespace tilery::ops
