#include "tilery/packed.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/elementwise/elementwise_apply.h"
#include "scalar/packed.h"
#include "tilery/elementwise.h"

namespace tilery::packed {
namespace {

using scalar::Op;
using scalar::packed::Operation;
using scalar::packed::operations;

Device device_among(std::span<const Operand> operands) {
  const auto found = std::ranges::find_if(operands, &Operand::tensor);
  return found != operands.end() ? found->tensor()->device() : Device::cpu();
}

Tensor on_elements(Op op, const Operand& a, const Operand& b) {
  const DType dtype = ops::computing_dtype(op, {&a, &b});
  if (!is_defined(op, dtype)) {
    fail<TypeError>("{}: needs integers of 8, 16 or 32 bits, but the operands' common dtype is {}",
                    name(op), name(dtype));
  }
  const Device device = device_among(std::array{a, b});
  const std::array args{ops::to_tensor(name(op), a, dtype, device),
                        ops::to_tensor(name(op), b, dtype, device)};
  return ops::make_elementwise(name(op), function(op, dtype), args);
}

Tensor to_words(std::string_view operation, const Operand& operand, Device device) {
  if (const Tensor* x = operand.tensor()) {
    if (x->dtype() != uint32 && x->dtype() != int32) {
      fail<TypeError>("{}: needs uint32 or int32 tensors, not {}", operation, name(x->dtype()));
    }
    return astype(*x, uint32);
  }
  const Scalar& number = *operand.scalar();
  if (!is_integer(default_dtype(number))) {
    fail<TypeError>("{}: a plain number must be an integer, not {}", operation,
                    name(default_dtype(number)));
  }
  const DType holder = side_of_range(number, uint32) < 0 ? int32 : uint32;
  return astype(ops::to_tensor(operation, operand, holder, device), uint32);
}

/// Out of line, or each of its many callers would get its own code to build the vector.
[[gnu::noinline]] std::vector<Tensor> call_with(const char* name, const auto&... operands) {
  return call(name, {operands...});
}

}  // namespace

Tensor saturating_add(const Operand& a, const Operand& b) {
  return on_elements(Op::saturating_add, a, b);
}

Tensor saturating_subtract(const Operand& a, const Operand& b) {
  return on_elements(Op::saturating_subtract, a, b);
}

Tensor rounded_average(const Operand& a, const Operand& b) {
  return on_elements(Op::rounded_average, a, b);
}

Tensor absolute_difference(const Operand& a, const Operand& b) {
  const Tensor bits = on_elements(Op::absolute_difference, a, b);
  const auto size = itemsize(bits.dtype());
  return astype(bits, size == 1 ? uint8 : size == 2 ? uint16 : uint32);
}

std::span<const Intrinsic> intrinsics() {
#define TILERY_COUNT(...) +1
  // Trivial to destroy, so it outlasts every caller.
  static const auto all = [] {
    std::array<Intrinsic, TILERY_PACKED_OPERATIONS(TILERY_COUNT)> list;
    std::ranges::transform(operations(), list.begin(), [](const Operation& operation) {
      return Intrinsic{operation.name, operation.arity, operation.predicates};
    });
    return list;
  }();
  return all;
}

std::vector<Tensor> call(std::string_view name, const std::vector<Operand>& operands) {
  const auto operation = std::ranges::find(operations(), name, &Operation::name);
  if (operation == operations().end()) fail<ValueError>("packed: there is no intrinsic '{}'", name);
  if (std::ssize(operands) != operation->arity) {
    fail<TypeError>("{}: expected {} operands, not {}", name, operation->arity, operands.size());
  }
  const Device device = device_among(operands);
  DType dtype = uint32;
  std::vector<Tensor> words;
  for (const Operand& operand : operands) {
    words.push_back(to_words(name, operand, device));
    if (operand.tensor() != nullptr && operand.tensor()->dtype() == int32) dtype = int32;
  }
  std::vector<Tensor> outputs;
  for (int output = 0; output <= operation->predicates; ++output) {
    outputs.push_back(ops::make_elementwise(name, function(*operation, output), words));
  }
  outputs[0] = astype(outputs[0], dtype);
  return outputs;
}

#define TILERY_DEFINE_unary(name) \
  Tensor name(const Operand& a) { return call_with(#name, a)[0]; }
#define TILERY_DEFINE_binary(name) \
  Tensor name(const Operand& a, const Operand& b) { return call_with(#name, a, b)[0]; }
#define TILERY_DEFINE_sum TILERY_DEFINE_binary
#define TILERY_DEFINE_ternary(name)                                   \
  Tensor name(const Operand& a, const Operand& b, const Operand& c) { \
    return call_with(#name, a, b, c)[0];                              \
  }
#define TILERY_DEFINE_dot TILERY_DEFINE_ternary
#define TILERY_DEFINE_choice(name)                  \
  Choice name(const Operand& a, const Operand& b) { \
    const auto outputs = call_with(#name, a, b);    \
    return {outputs[0], outputs[1]};                \
  }
#define TILERY_DEFINE_pair_choice(name)                 \
  PairChoice name(const Operand& a, const Operand& b) { \
    const auto outputs = call_with(#name, a, b);        \
    return {outputs[0], outputs[1], outputs[2]};        \
  }
#define TILERY_DEFINE(name, form, rule, lane) TILERY_DEFINE_##form(name)

TILERY_PACKED_OPERATIONS(TILERY_DEFINE)

}  // namespace tilery::packed
