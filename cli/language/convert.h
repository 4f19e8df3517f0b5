#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tilery/creation.h"
#include "tilery/names.h"
#include "value.h"

// From the values of an expression to the arguments of the library. A TypeError says what was
// expected and what came.
namespace tilery::cli {

[[noreturn]] void wrong_type(std::string_view expected, const Value& value);

/// A tensor, a number or nested sequences of them, as by `asarray`.
Tensor to_tensor(const Value& value, const CreationOptions& options);

/// Likewise, but an empty list holds integers. A tensor stays where it is.
Tensor to_index_tensor(const Value& value, Device device);

/// Numbers stay numbers.
Operand to_operand(const Value& value, Device device);

/// These also take a tensor of rank 0, and evaluate it.
Scalar to_scalar(const Value& value);
std::int64_t to_integer(const Value& value);

/// One integer, or a sequence of them.
std::vector<std::int64_t> to_integers(const Value& value);
int to_axis(std::int64_t number);

}  // namespace tilery::cli
