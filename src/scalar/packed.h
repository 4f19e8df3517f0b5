#pragma once

#include <span>
#include <string_view>

#include "scalar/tracer.h"

// The packed primitives, one for each row of tilery/kernel/packed_table.h and in its order. Their
// arguments and results are u32. The rules are traced from the public header, not stated again.
namespace tilery::scalar::packed {

struct Operation {
  std::string_view name;
  Type lane;
  int arity;
  /// How many lanes tell whether the result is the first argument.
  int predicates;
  /// Whether the result is the sum of the rule's lanes, taken as unsigned.
  bool sums;
};

std::span<const Operation> operations();
const Operation& operation_of(Primitive primitive);

/// The rule, on one lane of each argument.
const Program& lane_program(const Operation& operation);
/// From a word to the sum of its unsigned lanes, which are as wide as `lane`.
const Program& sum_program(Type lane);

/// On uint32. Output 0 is the result; the predicates follow, highest lane first.
const Function& function(const Operation& operation, int output);

// The rules that are also offered on the elements of ordinary tensors, of up to 32 bits.
Value saturating_add(Value a, Value b);
Value saturating_subtract(Value a, Value b);
Value rounded_average(Value a, Value b);
Value absolute_difference(Value a, Value b);

}  // namespace tilery::scalar::packed
