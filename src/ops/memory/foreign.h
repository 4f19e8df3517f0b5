#pragma once

#include <string_view>

#include "graph/node.h"
#include "tilery/creation.h"

namespace tilery::ops {

/// Checks the user's description of memory for a shape that is not empty. The buffer of the result
/// is borrowed, and spans just the elements.
graph::Stored foreign_memory(std::string_view operation, const void* data, DType dtype,
                             const Shape& shape, const BorrowOptions& options);

}  // namespace tilery::ops
