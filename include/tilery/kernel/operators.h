#pragma once

#include "tilery/kernel/platform.h"

// Operators for reductions and scans. Any function of two values serves as well, but these state
// their identity on numbers, and from sm_80 on a warp reduces 32-bit integers with them (all but
// `Multiplies`) in one instruction. Your own operator may state an `identity<T>()` in the same way.
namespace tilery::kernel {

namespace detail {

template <class T>
concept Number = !__is_class(T) && !__is_union(T) && requires(T x) { x* x; };

template <class T>
TILERY_HOST_DEVICE constexpr T highest() {
  if constexpr (!requires(T x) { x % x; }) {
    // NVRTC has no constant for infinity.
    return static_cast<T>(__builtin_bit_cast(double, 0x7ff0000000000000ULL));
  } else if constexpr (static_cast<T>(-1) > T{0}) {
    return static_cast<T>(-1);
  } else {
    return static_cast<T>(((T{1} << (8 * sizeof(T) - 2)) - 1) * 2 + 1);
  }
}

template <class T>
TILERY_HOST_DEVICE constexpr T lowest() {
  return static_cast<T>(-1) > T{0} ? T{0} : static_cast<T>(T{0} - highest<T>() - T{1});
}

}  // namespace detail

struct Plus {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a + b);
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return T{0};
  }
};

struct Multiplies {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a * b);
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return T{1};
  }
};

struct Minimum {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return b < a ? b : a;
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return detail::highest<T>();
  }
};

struct Maximum {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return a < b ? b : a;
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return detail::lowest<T>();
  }
};

struct BitAnd {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a & b);
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return static_cast<T>(-1);
  }
};

struct BitOr {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a | b);
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return T{0};
  }
};

struct BitXor {
  template <class T>
  TILERY_HOST_DEVICE constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a ^ b);
  }
  template <detail::Number T>
  TILERY_HOST_DEVICE static constexpr T identity() {
    return T{0};
  }
};

namespace detail {
template <>
inline constexpr WarpOperator warp_operator<Plus> = WarpOperator::add;
template <>
inline constexpr WarpOperator warp_operator<Minimum> = WarpOperator::min;
template <>
inline constexpr WarpOperator warp_operator<Maximum> = WarpOperator::max;
template <>
inline constexpr WarpOperator warp_operator<BitAnd> = WarpOperator::bit_and;
template <>
inline constexpr WarpOperator warp_operator<BitOr> = WarpOperator::bit_or;
template <>
inline constexpr WarpOperator warp_operator<BitXor> = WarpOperator::bit_xor;
}  // namespace detail

}  // namespace tilery::kernel
