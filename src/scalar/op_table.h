#pragma once

#include <cstdint>
#include <string_view>

#include "scalar/program.h"

namespace tilery::scalar {

/// The elementwise operations. All arguments have one dtype, but for the condition of `where`.
// clang-format off
enum class Op : std::uint8_t {
  add, subtract, multiply, divide, floor_divide, remainder, pow, fma,
  negative, positive, abs, sign, square, reciprocal, maximum, minimum,
  equal, not_equal, less, less_equal, greater, greater_equal, where,
  logical_and, logical_or, logical_xor, logical_not,
  bitwise_and, bitwise_or, bitwise_xor, bitwise_invert, bitwise_left_shift, bitwise_right_shift,
  floor, ceil, trunc, round, isnan, isinf, isfinite, signbit, copysign, nextafter,
  real, imag, conj,
  sqrt, rsqrt, hypot, exp, exp2, expm1, log, log2, log10, log1p, logaddexp, sigmoid, erf,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
};
// clang-format on
inline constexpr int op_count = static_cast<int>(Op::atanh) + 1;

/// What an operation does with operands whose common dtype is bool or an integer.
enum class Promotion : std::uint8_t {
  none,
  bool_to_int8,
  to_narrowest_float,  // 8 bits become float16, 16 float32, and more float64
  to_float64,
  to_bool,  // this one holds for floats as well
};

/// The enumerator's spelling.
std::string_view name(Op op);
int arity(Op op);
Promotion promotion(Op op);
bool is_defined(Op op, DType dtype);

/// `op` on arguments of `dtype`. Refuses a dtype for which it is not defined.
const Function& function(Op op, DType dtype);

}  // namespace tilery::scalar
