#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tilery/shape.h"

// Each gives nothing for a text that is malformed.
namespace tilery::cli {

/// "4x128", or "" for no dimensions. No size is negative.
std::optional<Shape> read_sizes(std::string_view text);

/// "n=7"
std::optional<std::pair<std::string, std::int64_t>> read_symbol(std::string_view text);

}  // namespace tilery::cli
