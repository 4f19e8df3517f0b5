#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "scalar/op_table.h"
#include "tilery/tensor.h"

namespace tilery::ops {

using Operands = std::initializer_list<const Operand*>;

/// What promotion knows of an operand: a plain number, or else the dtype of a tensor.
struct OperandType {
  const Scalar* number;
  DType dtype;
};

/// The dtype that `op` casts these operands to.
DType computing_dtype(scalar::Op op, std::span<const OperandType> operands);
DType computing_dtype(scalar::Op op, Operands operands);

/// `operand` as `dtype`. A plain number becomes a tensor of shape () on `device`.
Tensor to_tensor(std::string_view operation, const Operand& operand, DType dtype, Device device);

/// Of parts that are both float32 or both float64. Arithmetic would spread an infinity.
Tensor complex_of(const Tensor& real, const Tensor& imaginary);

/// Promotes, broadcasts and applies. `operation` is the function that an error will name.
Tensor apply(std::string_view operation, scalar::Op op, Operands operands);

}  // namespace tilery::ops
