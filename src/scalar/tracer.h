#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/dtype.h"
#include "core/immovable.h"
#include "scalar/program.h"

namespace tilery::scalar {

class Tracer;

/// A scalar in a program that is being traced, or a literal, which takes the type of the values
/// that it is combined with. scalar/value_ops.h has the arithmetic.
class Value {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T literal) : literal_(std::conditional_t<std::is_integral_v<T>, Whole, double>(literal)) {}

  /// Not for literals, like the two that follow.
  Type type() const;
  /// A constant of this value's type.
  Value like(Value literal) const;
  Tracer& tracer() const { return *tracer_; }
  bool is_literal() const { return tracer_ == nullptr; }

 private:
  friend class Tracer;
  __extension__ using Whole = __int128;

  Value(Tracer* tracer, int index) : tracer_(tracer), index_(index) {}

  Tracer* tracer_ = nullptr;
  int index_ = 0;
  std::variant<double, Whole> literal_;
};

using Values = std::vector<Value>;

/// Records operations on values. Equal subexpressions are recorded once.
class Tracer : Immovable {
 public:
  Value input(Type type);
  /// An input for each part of an element.
  Values input(DType dtype);
  Value constant(Type type, Value literal);
  /// The parts of one element.
  Values constant(DType dtype, const ElementBits& bits);
  Values call(const Program& program, const Values& inputs);

  /// For a primitive whose result type follows from its arguments. Refuses arguments of mixed
  /// types, or of a type that the primitive does not take.
  static Value apply(Primitive primitive, std::initializer_list<Value> args);
  /// For the primitives that change a value's type.
  Value change_type(Primitive primitive, Value x, Type type);

  /// A `Loop` from `state` on, and its final state. What `step` records lies inside it. See
  /// scalar/loop.h for the usual forms.
  Values repeat(const Values& state, const std::function<Values(const Values&)>& step,
                Loop::Length length, bool holds_still = false);

  /// The program that computes `outputs`, without what they do not need.
  Program finish(const Values& outputs) const;

 private:
  friend class Value;

  Value record(const Instruction& step);
  Values record(Loop loop);
  /// The code from `first` on, which begins with the parts of `state`, as a loop over those that
  /// are `changed`.
  Loop enclose(int first, const Values& state, const Values& next,
               const std::vector<std::size_t>& changed) const;

  Program program_;
  std::map<std::tuple<Instruction::Kind, Type, Primitive, std::array<int, 3>, std::uint64_t>, int>
      recorded_;
};

}  // namespace tilery::scalar
