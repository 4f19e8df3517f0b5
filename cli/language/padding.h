#pragma once

#include <string_view>
#include <vector>

#include "arguments.h"
#include "tilery/views.h"

namespace tilery::cli {

/// NumPy's forms: n, (before, after), and such a pair or (n,) for each axis.
std::vector<PadWidth> pad_widths(const Arguments& a, std::string_view name);

/// From the parameter `mode`.
PadMode pad_mode(const Arguments& a);

}  // namespace tilery::cli
