#pragma once

#include <utility>

#include "tilery/elementwise.h"

// Operators mean what they mean in Python: `/` is true division and `%` has the divisor's sign.
namespace tilery {

inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator<<(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Tensor operator>>(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }
inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }

/// Rebinds `target` to `result`, which must have its shape and a dtype of its kind; the dtype of
/// `target` stays. This is the last step of `target += x` and its kin.
TILERY_API Tensor& update(Tensor& target, const Tensor& result);

inline Tensor& operator+=(Tensor& a, const Operand& b) { return update(a, a + b); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return update(a, a - b); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return update(a, a * b); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return update(a, a / b); }
inline Tensor& operator%=(Tensor& a, const Operand& b) { return update(a, a % b); }
inline Tensor& operator&=(Tensor& a, const Operand& b) { return update(a, a & b); }
inline Tensor& operator|=(Tensor& a, const Operand& b) { return update(a, a | b); }
inline Tensor& operator^=(Tensor& a, const Operand& b) { return update(a, a ^ b); }
inline Tensor& operator<<=(Tensor& a, const Operand& b) { return update(a, a << b); }
inline Tensor& operator>>=(Tensor& a, const Operand& b) { return update(a, a >> b); }

inline void operator+=(Subscript&& a, Operand b) { std::move(a).update_with(add, std::move(b)); }
inline void operator-=(Subscript&& a, Operand b) {
  std::move(a).update_with(subtract, std::move(b));
}
inline void operator*=(Subscript&& a, Operand b) {
  std::move(a).update_with(multiply, std::move(b));
}
inline void operator/=(Subscript&& a, Operand b) { std::move(a).update_with(divide, std::move(b)); }
inline void operator%=(Subscript&& a, Operand b) {
  std::move(a).update_with(remainder, std::move(b));
}
inline void operator&=(Subscript&& a, Operand b) {
  std::move(a).update_with(bitwise_and, std::move(b));
}
inline void operator|=(Subscript&& a, Operand b) {
  std::move(a).update_with(bitwise_or, std::move(b));
}
inline void operator^=(Subscript&& a, Operand b) {
  std::move(a).update_with(bitwise_xor, std::move(b));
}
inline void operator<<=(Subscript&& a, Operand b) {
  std::move(a).update_with(bitwise_left_shift, std::move(b));
}
inline void operator>>=(Subscript&& a, Operand b) {
  std::move(a).update_with(bitwise_right_shift, std::move(b));
}

}  // namespace tilery
