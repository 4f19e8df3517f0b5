#pragma once

#include <optional>
#include <string_view>

#include "tilery/dtype.h"

// What reductions and scans agree on.
namespace tilery::ops {

/// The dtype of a sum or a product.
DType total_dtype(std::string_view operation, DType input, std::optional<DType> wanted);

void check_has_order(std::string_view operation, DType dtype);

}  // namespace tilery::ops
