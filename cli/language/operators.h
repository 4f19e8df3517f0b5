#pragma once

#include <cstdint>
#include <string_view>

#include "value.h"

namespace tilery::cli {

/// Python's order, loosest first.
enum class Precedence : std::uint8_t {
  none,
  comparison,
  bitwise_or,
  bitwise_xor,
  bitwise_and,
  shift,
  sum,
  product,
  power,
};

/// `none` if `symbol` is no binary operator.
Precedence precedence_of(std::string_view symbol);

/// A sequence that meets a tensor becomes one on `device`.
Value apply_operator(std::string_view symbol, const Value& a, const Value& b, Device device);
Value apply_operator(std::string_view symbol, const Value& a);

}  // namespace tilery::cli
