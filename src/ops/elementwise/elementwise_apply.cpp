#include "ops/elementwise/elementwise_apply.h"

#include <algorithm>

#include "core/fail.h"
#include "core/interned.h"
#include "ops/build.h"
#include "ops/kinks/kink.h"
#include "ops/transforms/annotations.h"
#include "scalar/tracer.h"
#include "tilery/elementwise.h"

namespace tilery::ops {
namespace {

using scalar::Promotion;

/// The promotion of `start`, the tensors and then the plain numbers.
DType operands_dtype(DType start, std::span<const OperandType> operands) {
  DType common = start;
  // Two integers may need a wider float together than either does alone.
  for (const auto& [number, dtype] : operands) {
    if (number == nullptr && kind_of(dtype) >= Kind::real) common = result_type(common, dtype);
  }
  for (const auto& [number, dtype] : operands) {
    if (number == nullptr) common = result_type(common, dtype);
  }
  for (const auto& [number, dtype] : operands) {
    if (number != nullptr) common = result_type(common, *number);
  }
  return common;
}

Device first_device(std::string_view operation, Operands operands) {
  const auto* with_tensor = std::ranges::find_if(operands, &Operand::tensor);
  if (with_tensor == operands.end()) {
    fail<TypeError>("{}: all operands are plain numbers; at least one must be a tensor", operation);
  }
  return (*with_tensor)->tensor()->device();
}

}  // namespace

DType computing_dtype(scalar::Op op, Operands operands) {
  SmallVector<OperandType, 3> types;
  for (const Operand* operand : operands) {
    types.push_back({operand->scalar(), operand->tensor() ? operand->tensor()->dtype() : bool_});
  }
  return computing_dtype(op, std::span<const OperandType>(types));
}

DType computing_dtype(scalar::Op op, std::span<const OperandType> operands) {
  const Promotion promotion = scalar::promotion(op);
  if (promotion == Promotion::to_bool) return bool_;
  const DType common = operands_dtype(bool_, operands);
  if (kind_of(common) >= Kind::real) return common;
  switch (promotion) {
    case Promotion::bool_to_int8: return common == bool_ ? int8 : common;
    case Promotion::to_narrowest_float:
      // Beside bool, a plain integer counts with all its 64 bits.
      return itemsize(common) == 8 ? float64 : operands_dtype(float16, operands);
    case Promotion::to_float64: return float64;
    default: return common;
  }
}

Tensor to_tensor(std::string_view operation, const Operand& operand, DType dtype, Device device) {
  if (const Tensor* tensor = operand.tensor()) return astype(*tensor, dtype);
  return make_constant(to_bits(operation, *operand.scalar(), dtype), dtype, {}, device);
}

Tensor complex_of(const Tensor& real, const Tensor& imaginary) {
  static constinit std::array<Interned<scalar::Function>, 2> functions;
  const bool is_double = real.dtype() == float64;
  const scalar::Function& function = functions[is_double].get([&] {
    scalar::Tracer tracer;
    const DType dtype = is_double ? complex128 : complex64;
    return scalar::Function{"complex", dtype, tracer.finish(tracer.input(dtype))};
  });
  return make_elementwise("complex", function, std::array{real, imaginary});
}

Tensor apply(std::string_view operation, scalar::Op op, Operands operands) {
  const Device device = first_device(operation, operands);
  const DType dtype = computing_dtype(op, operands);
  if (!is_defined(op, dtype)) fail<TypeError>("{}: not defined for {}", operation, name(dtype));
  graph::Nodes inputs;
  for (const Operand* operand : operands) {
    inputs.push_back(graph::Handle::take(to_tensor(operation, *operand, dtype, device)));
    check_same_device(operation, device, inputs.back()->device);
  }
  if ((op == scalar::Op::square || op == scalar::Op::multiply) && inputs[0] == inputs.back() &&
      Differentiating::is_on()) {
    const Tensor x = graph::Handle::wrap(inputs[0]);
    return as_square_of(x, make_elementwise(operation, function(op, dtype), std::move(inputs)));
  }
  return make_elementwise(operation, function(op, dtype), std::move(inputs));
}

}  // namespace tilery::ops
