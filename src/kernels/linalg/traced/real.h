// A `Real` for the portable solvers that computes nothing, but records a scalar program. Their
// loops over rows and columns unroll as they run, and `repeat` and `if_any` become scalar loops.
#pragma once

#include <functional>
#include <limits>

#include "kernels/linalg/portable/number.h"
#include "kernels/linalg/traced/trace.h"
#include "scalar/powers_of_two.h"
#include "scalar/value_ops.h"

TILERY_BEGIN_SOLVERS

/// A float, double, int or bool in the thread's `Trace`.
template <class T>
class Traced : public Trace::Variable {
 public:
  static constexpr scalar::Type type = std::is_same_v<T, bool>    ? scalar::Type::boolean
                                       : std::is_same_v<T, int>   ? scalar::Type::i32
                                       : std::is_same_v<T, float> ? scalar::Type::f32
                                                                  : scalar::Type::f64;

  Traced() : Traced(0) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  explicit Traced(Number x) : Variable(Trace::current().constant(type, static_cast<T>(x))) {}
  template <class Other>
  explicit Traced(const Traced<Other>& x) : Variable(convert(x.value, type)) {}
  Traced(scalar::Value recorded) : Variable(recorded) {}
};

using Flag = Traced<bool>;
using Exponent = Traced<int>;

template <std::floating_point T>
struct Traits<Traced<T>> : Traits<T> {};

#define TILERY_TRACED(Result, signature, expression) \
  template <class T>                                 \
  Traced<Result> signature {                         \
    return expression;                               \
  }
#define TILERY_BINARY(Result, name, expression) \
  TILERY_TRACED(Result, name(const Traced<T>& a, const Traced<T>& b), expression)
#define TILERY_UNARY(name, expression) TILERY_TRACED(T, name(const Traced<T>& a), expression)
#define TILERY_QUICK(name, ...) scalar::Tracer::apply(scalar::Primitive::name, {__VA_ARGS__})

TILERY_BINARY(T, operator+, a.value + b.value)
TILERY_BINARY(T, operator-, a.value - b.value)
TILERY_BINARY(T, operator*, a.value* b.value)
TILERY_BINARY(T, operator/, a.value / b.value)
TILERY_BINARY(T, operator&, a.value & b.value)
TILERY_BINARY(T, operator|, a.value | b.value)
TILERY_BINARY(T, operator^, a.value ^ b.value)
TILERY_BINARY(bool, operator<, a.value < b.value)
TILERY_BINARY(bool, operator<=, a.value <= b.value)
TILERY_BINARY(bool, operator==, a.value == b.value)
TILERY_BINARY(T, copysign, copysign(a.value, b.value))
TILERY_BINARY(T, fmax, TILERY_QUICK(quick_max, a.value, b.value))
TILERY_BINARY(T, fmin, TILERY_QUICK(quick_min, a.value, b.value))
TILERY_BINARY(T, quick_divide, TILERY_QUICK(quick_divide, a.value, b.value))
TILERY_UNARY(operator-, -a.value)
TILERY_UNARY(operator!, !a.value)
TILERY_UNARY(fabs, abs(a.value))
TILERY_UNARY(sqrt, sqrt(a.value))
TILERY_UNARY(log, log(a.value))
TILERY_UNARY(quick_sqrt, TILERY_QUICK(quick_sqrt, a.value))
TILERY_UNARY(quick_inverse, TILERY_QUICK(quick_divide, 1, a.value))
TILERY_UNARY(inverse_sqrt, TILERY_QUICK(quick_inverse_sqrt, a.value))
TILERY_UNARY(inverse_of_exponent, power_reciprocal(binade(a.value)))
TILERY_TRACED(T, fma(const Traced<T>& a, const Traced<T>& b, const Traced<T>& c),
              TILERY_QUICK(quick_fma, a.value, b.value, c.value))
TILERY_TRACED(T, select(const Flag& condition, const Traced<T>& a, const Traced<T>& b),
              select(condition.value, a.value, b.value))
TILERY_TRACED(T, ldexp(const Traced<T>& a, const Exponent& power),
              any_times_power_of_two(a.value, power.value))
TILERY_TRACED(int, ilogb(const Traced<T>& a), exponent_of(a.value))

#undef TILERY_TRACED
#undef TILERY_BINARY
#undef TILERY_UNARY
#undef TILERY_QUICK

template <class T>
Traced<T> rough_geometric_mean(const Traced<T>& a, const Traced<T>& b) {
  const auto bits = sizeof(T) == 4 ? scalar::Type::u32 : scalar::Type::u64;
  return bitcast((bitcast(a.value, bits) + bitcast(b.value, bits)) >> 1, Traced<T>::type);
}

inline Exponent higher(const Exponent& a, const Exponent& b) { return larger(a.value, b.value); }

inline bool may_hold(const Flag& /*condition*/) { return true; }

/// Each loop has code of its own for all the rows that it sweeps.
template <class T>
int values_per_loop(const Traced<T>* /*values*/, int n) {
  return n <= 4 ? 1 : (n - 1) / 2;
}

template <class Team, class Step>
void repeat(Team /*team*/, const Flag& is_busy, Step step) {
  constexpr int usual_sweeps = 3;
  Trace::current().repeat_while(is_busy.value, [&] { return step().value; }, usual_sweeps);
}

template <class Work>
void if_any(const Flag& condition, Work work) {
  const auto once = [&] {
    work();
    return Flag(false).value;
  };
  Trace::current().repeat_while(condition.value, once, 1);
}

template <class Work>
void rarely(const Flag& condition, Work work) {
  Trace::current().rarely(condition.value, work);
}

TILERY_END_SOLVERS
