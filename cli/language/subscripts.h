#pragma once

#include <string_view>

#include "value.h"

namespace tilery::cli {

/// `start:stop:step`, where each may be None.
Slice make_slice(const Value& start, const Value& stop, const Value& step);

/// What stands between the brackets of a tensor.
Indices to_indices(const Value& index);

/// `value[index]`, of a tensor or a sequence.
Value subscript(const Value& value, const Value& index);

/// `value.name`.
Value attribute(const Value& value, std::string_view name);

}  // namespace tilery::cli
