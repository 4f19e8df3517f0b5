#pragma once

#include <string>
#include <string_view>

#include "io/draft.h"
#include "tilery/io.h"

namespace tilery::io {

/// Throws BadContents, or a ValueError for the options.
Tensor read_table(std::string_view text, const TableOptions& options);

[[nodiscard]] Draft write_table(const std::string& path, const Tensor& x,
                                const SaveTableOptions& options);

}  // namespace tilery::io
