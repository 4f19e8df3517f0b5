#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "parser.h"
#include "value.h"

namespace tilery::cli {

using Variables = std::map<std::string, Value, std::less<>>;

/// Runs the steps that were parsed from `source` and gives the value of the last, or the variable
/// that it assigned. Tensors are left unevaluated; new ones go to `device`. An error names its
/// column.
Value evaluate(std::string_view source, const std::vector<Step>& steps, Variables variables,
               Device device);

}  // namespace tilery::cli
