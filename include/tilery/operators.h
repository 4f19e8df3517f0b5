#pragma once

#include <utility>

#include "tilery/elementwise.h"

// Operators mean what they mean in Python: `/` is true division and `%` has the divisor's sign.
// They let go of their operands on return, so that `x[i] = x[i - 1] + 1` finds x unshared.
namespace tilery {

inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

inline Tensor operator+(Operand a, Operand b) {
  return add(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator-(Operand a, Operand b) {
  return subtract(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator*(Operand a, Operand b) {
  return multiply(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator/(Operand a, Operand b) {
  return divide(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator%(Operand a, Operand b) {
  return remainder(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator&(Operand a, Operand b) {
  return bitwise_and(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator|(Operand a, Operand b) {
  return bitwise_or(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator^(Operand a, Operand b) {
  return bitwise_xor(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator<<(Operand a, Operand b) {
  return bitwise_left_shift(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator>>(Operand a, Operand b) {
  return bitwise_right_shift(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator==(Operand a, Operand b) {
  return equal(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator!=(Operand a, Operand b) {
  return not_equal(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator<(Operand a, Operand b) {
  return less(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator<=(Operand a, Operand b) {
  return less_equal(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator>(Operand a, Operand b) {
  return greater(Operand(std::move(a)), Operand(std::move(b)));
}
inline Tensor operator>=(Operand a, Operand b) {
  return greater_equal(Operand(std::move(a)), Operand(std::move(b)));
}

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
