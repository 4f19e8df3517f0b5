#pragma once

#include <string_view>

#include "tilery/scalar.h"

// Python's operators on plain numbers. An integer must fit int64 or uint64.
namespace tilery::cli {

Scalar calculate(std::string_view symbol, const Scalar& a);
Scalar calculate(std::string_view symbol, const Scalar& a, const Scalar& b);

}  // namespace tilery::cli
