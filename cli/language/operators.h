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

// Python's operators on plain numbers. An integer must fit int64 or uint64.

Scalar calculate(std::string_view symbol, const Scalar& a);
Scalar calculate(std::string_view symbol, const Scalar& a, const Scalar& b);

/// `start:stop:step`, where each may be None.
Slice make_slice(const Value& start, const Value& stop, const Value& step);

/// What stands between the brackets of a tensor.
Indices to_indices(const Value& index);

/// `value[index]`, of a tensor or a sequence.
Value subscript(const Value& value, const Value& index);

/// `value.name`.
Value attribute(const Value& value, std::string_view name);

}  // namespace tilery::cli
