#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "tilery/creation.h"
#include "tilery/names.h"
#include "value.h"

// From the values of an expression to the arguments of the library. A TypeError says what was
// expected and what came.
namespace tilery::cli {

[[noreturn]] void wrong_type(std::string_view expected, const Value& value);

/// Makes a tensor of a tensor, a number or nested sequences of them, as `asarray` does. A short
/// expression can repeat a list millions of times, so each is converted once, and the pieces are
/// counted against a limit.
class TensorMaker {
 public:
  /// `options` is the same for all sequences, which outlive this.
  Tensor make(const Value& value, const CreationOptions& options);

 private:
  std::map<const std::vector<Value>*, Tensor> made_;
  int pieces_ = 0;
};

/// Through a `TensorMaker`, but an empty list holds integers. A tensor stays where it is.
Tensor to_index_tensor(const Value& value, Device device);

/// Numbers stay numbers.
Operand to_operand(const Value& value, Device device);

/// These also take a tensor of rank 0, and evaluate it.
Scalar to_scalar(const Value& value);
std::int64_t to_integer(const Value& value);
double to_real(const Value& value);

int to_axis(std::int64_t number);

}  // namespace tilery::cli
