#pragma once

#include <string>

#include "ir/kernel.h"

namespace tilery::ir {

/// Loops, loads, reductions and stores, a line each, with the arithmetic summed up.
std::string to_string(const Kernel& kernel);

}  // namespace tilery::ir
