#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "value.h"

// The functions of the table in api/, as the language has them. None needs its module's name.
namespace tilery::cli {

/// Those of a module, such as "linalg", or else all.
std::vector<std::string_view> function_names(std::string_view module = {});

/// `keywords` names the last of `values`. New tensors go to `device`.
Value call_function(std::string_view name, const std::vector<Value>& values,
                    std::span<const std::string_view> keywords, Device device);

}  // namespace tilery::cli
