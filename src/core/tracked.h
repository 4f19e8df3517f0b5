#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <type_traits>

#include "core/checked.h"

// Numbers that know how they follow from a problem's lengths, so that one plan serves many.
// Arithmetic on them adds to the thread's `Recording`. So does all that learns their value, as a
// condition: a comparison must come out the same again, and a conversion must give the same number.
// So code may treat them as plain numbers and stay right. It only makes its plan serve fewer.
namespace tilery::tracking {

struct Operand {
  std::int64_t bits = 0;
  /// Where it lies among a launch's scalars. Negative if it is the same for all lengths.
  int place = -1;

  bool varies() const { return place >= 0; }
  std::int64_t in(std::span<const std::uint64_t> scalars) const {
    return varies() ? static_cast<std::int64_t>(scalars[place]) : bits;
  }
};

using Function = std::int64_t (*)(std::int64_t, std::int64_t);

// These three throw outside a recording, where the value at hand may be that of other lengths.
Operand record(Function function, Operand a, Operand b);
void confine(Operand x, std::int64_t min, std::int64_t max);
bool record_less(Operand a, Operand b);

/// `T` is std::int64_t or double. Integer sums and products throw if they overflow.
template <class T>
class Tracked {
 public:
  constexpr Tracked(T value = 0) : operand_{std::bit_cast<std::int64_t>(value)} {}
  explicit Tracked(Operand operand) : operand_(operand) {}

  /// Ties the plan to this very value.
  operator T() const {
    if (operand_.varies()) confine(operand_, operand_.bits, operand_.bits);
    return std::bit_cast<T>(operand_.bits);
  }

  /// Its value for the lengths of one launch.
  T in(std::span<const std::uint64_t> scalars) const {
    return std::bit_cast<T>(operand_.in(scalars));
  }

  Operand operand() const { return operand_; }
  bool is_always(T value) const { return !operand_.varies() && in({}) == value; }

  Tracked operator-() const { return *this * -1; }
  Tracked& operator+=(Tracked other) { return *this = *this + other; }
  Tracked& operator-=(Tracked other) { return *this = *this - other; }
  Tracked& operator*=(Tracked other) { return *this = *this * other; }
  Tracked& operator/=(Tracked other) { return *this = *this / other; }

 private:
  Operand operand_;
};

using Integer = Tracked<std::int64_t>;

/// From version 10 on, fmt converts nothing by itself.
template <class T>
T format_as(Tracked<T> x) {
  return x;
}

template <class T>
concept IsTracked = std::is_same_v<T, Integer> || std::is_same_v<T, Tracked<double>>;
template <class T>
concept IsReal = std::is_floating_point_v<T> || std::is_same_v<T, Tracked<double>>;
/// Of two numbers, one at least is tracked.
template <class B, class A>
concept Beside = (IsTracked<A> && (IsTracked<B> || std::is_arithmetic_v<B>)) ||
                 (std::is_arithmetic_v<A> && IsTracked<B>);
template <class... T>
using Plain = std::conditional_t<(IsReal<T> || ...), double, std::int64_t>;

/// `F`, which has no state, of two numbers.
template <class F, class A, class B>
auto derive(F /*function*/, A a, B b) {
  using Result = Plain<std::invoke_result_t<F, Plain<A>, Plain<B>>>;
  constexpr auto on_bits = [](std::int64_t x, std::int64_t y) {
    const Result result = F()(std::bit_cast<Plain<A>>(x), std::bit_cast<Plain<B>>(y));
    return std::bit_cast<std::int64_t>(result);
  };
  const Operand x = Tracked<Plain<A>>(a).operand();
  const Operand y = Tracked<Plain<B>>(b).operand();
  return Tracked<Result>(x.varies() || y.varies() ? record(on_bits, x, y)
                                                  : Operand{on_bits(x.bits, y.bits)});
}

template <class F>
auto derive(F /*function*/, Integer x) {
  return derive([](std::int64_t value, std::int64_t) { return F()(value); }, x, 0);
}

inline Tracked<double> to_double(Integer x) {
  return derive([](std::int64_t value) { return static_cast<double>(value); }, x);
}

/// `F` of two integers, of which `Neutral` changes nothing.
template <auto F, int Neutral>
Integer combine(Integer a, Integer b) {
  if (a.is_always(Neutral)) return b;
  if (b.is_always(Neutral)) return a;
  return derive([](std::int64_t x, std::int64_t y) { return F(x, y); }, a, b);
}

template <class A, Beside<A> B>
auto operator+(A a, B b) {
  if constexpr (IsReal<A> || IsReal<B>) {
    return derive(std::plus<double>(), a, b);
  } else {
    return combine<checked_add, 0>(a, b);
  }
}

template <class A, Beside<A> B>
auto operator*(A a, B b) {
  if constexpr (IsReal<A> || IsReal<B>) {
    return derive(std::multiplies<double>(), a, b);
  } else {
    return Integer(a).is_always(0) || Integer(b).is_always(0) ? Integer(0)
                                                              : combine<checked_mul, 1>(a, b);
  }
}

template <class A, Beside<A> B>
auto operator-(A a, B b) {
  return derive(std::minus<Plain<A, B>>(), a, b);
}

template <class A, Beside<A> B>
auto operator/(A a, B b) {
  return derive(std::divides<Plain<A, B>>(), a, b);
}

template <class A, Beside<A> B>
Integer operator%(A a, B b) {
  return derive(std::modulus<std::int64_t>(), a, b);
}

template <class A, Beside<A> B>
bool operator<(A a, B b) {
  if constexpr (IsReal<A> || IsReal<B>) {
    return derive(std::less<double>(), a, b) != 0;
  } else {
    const Operand x = Integer(a).operand();
    const Operand y = Integer(b).operand();
    return x.varies() || y.varies() ? record_less(x, y) : x.bits < y.bits;
  }
}

template <class A, Beside<A> B>
bool operator>(A a, B b) {
  return b < a;
}

template <class A, Beside<A> B>
bool operator<=(A a, B b) {
  return !(b < a);
}

template <class A, Beside<A> B>
bool operator>=(A a, B b) {
  return !(a < b);
}

template <class A, Beside<A> B>
std::strong_ordering operator<=>(A a, B b) {
  if (a < b) return std::strong_ordering::less;
  return b < a ? std::strong_ordering::greater : std::strong_ordering::equal;
}

template <class A, Beside<A> B>
bool operator==(A a, B b) {
  return !(a < b) && !(b < a);
}

template <class A, Beside<A> B>
bool operator!=(A a, B b) {
  return a < b || b < a;
}

// Unlike their namesakes for plain numbers, these set no condition. Call them unqualified.

template <class A, Beside<A> B>
auto min(A a, B b) {
  return derive([](Plain<A, B> x, Plain<A, B> y) { return y < x ? y : x; }, a, b);
}

template <class A, Beside<A> B>
auto max(A a, B b) {
  return derive([](Plain<A, B> x, Plain<A, B> y) { return x < y ? y : x; }, a, b);
}

template <class A, Beside<A> B>
Integer gcd(A a, B b) {
  return derive([](std::int64_t x, std::int64_t y) { return std::gcd(x, y); }, a, b);
}

template <class A, Beside<A> B>
Integer saturating_add(A a, B b) {
  return combine<tilery::saturating_add, 0>(a, b);
}

template <class A, Beside<A> B>
Integer saturating_mul(A a, B b) {
  return combine<tilery::saturating_mul, 1>(a, b);
}

template <class A, Beside<A> B>
Integer floor_div(A a, B b) {
  return derive([](std::int64_t x, std::int64_t y) { return tilery::floor_div(x, y); }, a, b);
}

template <class A, Beside<A> B>
Integer ceil_div(A a, B b) {
  return derive([](std::int64_t x, std::int64_t y) { return tilery::ceil_div(x, y); }, a, b);
}

template <class A, Beside<A> B>
Integer floor_mod(A a, B b) {
  return derive([](std::int64_t x, std::int64_t y) { return tilery::floor_mod(x, y); }, a, b);
}

inline Integer absolute(Integer x) {
  return derive([](std::int64_t value) { return std::abs(value); }, x);
}

inline Integer bit_floor(Integer x) {
  return derive([](std::uint64_t value) { return std::bit_floor(value); }, x);
}

inline Integer bit_ceil(Integer x) {
  return derive([](std::uint64_t value) { return std::bit_ceil(value); }, x);
}

}  // namespace tilery::tracking

namespace tilery {
using tracking::Integer;
using tracking::Tracked;
}  // namespace tilery
