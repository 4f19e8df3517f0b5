#pragma once

#include <optional>

#include "tilery/tensor.h"

// The elementwise functions of the Python array API standard, with its broadcasting, promotion and
// special cases. Where a function takes operands, at least one must be a tensor.
namespace tilery {

/// Floats become integers by truncating and saturating, and NaN becomes 0. Complex numbers become
/// only complex numbers or bool: take `real` first.
TILERY_API Tensor astype(const Tensor& x, DType dtype);

TILERY_API Tensor abs(const Tensor& x);
TILERY_API Tensor acos(const Tensor& x);
TILERY_API Tensor acosh(const Tensor& x);
TILERY_API Tensor asin(const Tensor& x);
TILERY_API Tensor asinh(const Tensor& x);
TILERY_API Tensor atan(const Tensor& x);
TILERY_API Tensor atanh(const Tensor& x);
TILERY_API Tensor bitwise_invert(const Tensor& x);
TILERY_API Tensor ceil(const Tensor& x);
TILERY_API Tensor conj(const Tensor& x);
TILERY_API Tensor cos(const Tensor& x);
TILERY_API Tensor cosh(const Tensor& x);
TILERY_API Tensor erf(const Tensor& x);
TILERY_API Tensor exp(const Tensor& x);
TILERY_API Tensor exp2(const Tensor& x);
TILERY_API Tensor expm1(const Tensor& x);
TILERY_API Tensor floor(const Tensor& x);
TILERY_API Tensor imag(const Tensor& x);
TILERY_API Tensor isfinite(const Tensor& x);
TILERY_API Tensor isinf(const Tensor& x);
TILERY_API Tensor isnan(const Tensor& x);
TILERY_API Tensor log(const Tensor& x);
TILERY_API Tensor log1p(const Tensor& x);
TILERY_API Tensor log2(const Tensor& x);
TILERY_API Tensor log10(const Tensor& x);
TILERY_API Tensor logical_not(const Tensor& x);
TILERY_API Tensor negative(const Tensor& x);
TILERY_API Tensor positive(const Tensor& x);
TILERY_API Tensor real(const Tensor& x);
TILERY_API Tensor reciprocal(const Tensor& x);
TILERY_API Tensor round(const Tensor& x);
TILERY_API Tensor rsqrt(const Tensor& x);
TILERY_API Tensor sigmoid(const Tensor& x);
TILERY_API Tensor sign(const Tensor& x);
TILERY_API Tensor signbit(const Tensor& x);
TILERY_API Tensor sin(const Tensor& x);
TILERY_API Tensor sinh(const Tensor& x);
TILERY_API Tensor sqrt(const Tensor& x);
TILERY_API Tensor square(const Tensor& x);
TILERY_API Tensor tan(const Tensor& x);
TILERY_API Tensor tanh(const Tensor& x);
TILERY_API Tensor trunc(const Tensor& x);

TILERY_API Tensor add(const Operand& a, const Operand& b);
TILERY_API Tensor atan2(const Operand& a, const Operand& b);
TILERY_API Tensor bitwise_and(const Operand& a, const Operand& b);
TILERY_API Tensor bitwise_left_shift(const Operand& a, const Operand& b);
TILERY_API Tensor bitwise_or(const Operand& a, const Operand& b);
TILERY_API Tensor bitwise_right_shift(const Operand& a, const Operand& b);
TILERY_API Tensor bitwise_xor(const Operand& a, const Operand& b);
TILERY_API Tensor copysign(const Operand& a, const Operand& b);
TILERY_API Tensor divide(const Operand& a, const Operand& b);
TILERY_API Tensor equal(const Operand& a, const Operand& b);
TILERY_API Tensor floor_divide(const Operand& a, const Operand& b);
TILERY_API Tensor greater(const Operand& a, const Operand& b);
TILERY_API Tensor greater_equal(const Operand& a, const Operand& b);
TILERY_API Tensor hypot(const Operand& a, const Operand& b);
TILERY_API Tensor less(const Operand& a, const Operand& b);
TILERY_API Tensor less_equal(const Operand& a, const Operand& b);
TILERY_API Tensor logaddexp(const Operand& a, const Operand& b);
TILERY_API Tensor logical_and(const Operand& a, const Operand& b);
TILERY_API Tensor logical_or(const Operand& a, const Operand& b);
TILERY_API Tensor logical_xor(const Operand& a, const Operand& b);
TILERY_API Tensor maximum(const Operand& a, const Operand& b);
TILERY_API Tensor minimum(const Operand& a, const Operand& b);
TILERY_API Tensor multiply(const Operand& a, const Operand& b);
TILERY_API Tensor nextafter(const Operand& a, const Operand& b);
TILERY_API Tensor not_equal(const Operand& a, const Operand& b);
TILERY_API Tensor pow(const Operand& a, const Operand& b);
TILERY_API Tensor remainder(const Operand& a, const Operand& b);
TILERY_API Tensor subtract(const Operand& a, const Operand& b);

/// `a * b + c`, rounded once.
TILERY_API Tensor fma(const Operand& a, const Operand& b, const Operand& c);
/// Both `a` and `b` may be plain numbers.
TILERY_API Tensor where(const Tensor& condition, const Operand& a, const Operand& b);
/// Has the dtype of `x`.
TILERY_API Tensor clip(const Tensor& x, const std::optional<Operand>& min = {},
                       const std::optional<Operand>& max = {});

}  // namespace tilery
