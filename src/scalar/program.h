#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scalar/primitive.h"

namespace tilery::scalar {

struct Instruction {
  enum class Kind : std::uint8_t { input, constant, apply };

  Kind kind = Kind::apply;
  Type type = Type::boolean;
  Primitive primitive = Primitive::add;
  /// Earlier instructions; the first `arity(primitive)` count.
  std::array<int, 3> args{};
  /// An input's position, or a constant's bits, zero-extended.
  std::uint64_t bits = 0;

  friend auto operator<=>(const Instruction&, const Instruction&) = default;
};

/// A pure function on scalars: straight-line code in which every instruction is used.
struct Program {
  std::vector<Type> inputs;
  std::vector<Instruction> code;
  std::vector<int> outputs;

  Type output_type(std::size_t output) const { return code[outputs[output]].type; }
  friend auto operator<=>(const Program&, const Program&) = default;
};

/// The sum of its primitives' costs.
int cost(const Program& program);
std::string to_string(const Program& program);

/// Replays `program` on another kind of value. `constant(type, bits)` and
/// `apply(primitive, type, std::span<const Value>)` each return a `Value`.
template <class Value, class Constant, class Apply>
std::vector<Value> replay(const Program& program, std::span<const Value> inputs,
                          Constant&& constant, Apply&& apply) {
  std::vector<Value> values;
  values.reserve(program.code.size());
  std::vector<Value> args;
  for (const Instruction& step : program.code) {
    if (step.kind == Instruction::Kind::input) {
      values.push_back(inputs[step.bits]);
    } else if (step.kind == Instruction::Kind::constant) {
      values.push_back(constant(step.type, step.bits));
    } else {
      args.clear();
      for (int i = 0; i < arity(step.primitive); ++i) args.push_back(values[step.args[i]]);
      values.push_back(apply(step.primitive, step.type, std::span<const Value>(args)));
    }
  }
  std::vector<Value> results;
  results.reserve(program.outputs.size());
  for (const int output : program.outputs) results.push_back(values[output]);
  return results;
}

/// An elementwise operation on given dtypes, lowered to primitives. It takes the parts of each
/// argument in turn and gives the parts of the result. Functions live as long as the process, so
/// an address identifies one.
struct Function {
  std::string name;
  DType result = DType::bool_;
  Program program;
  int cost = 0;
};

inline constexpr int max_swept_elements = 1 << 11;

/// A walk over some elements, which gathers a few totals.
struct Sweep {
  /// () -> its totals
  Program start;
  /// (earlier sweeps' findings, its totals, the state of one element or of none) -> its totals
  Program step;
  /// (its totals, its totals) -> its totals
  Program merge;
  /// its totals -> its findings
  Program finish;
  /// Whether its first total is the sum of the elements' first parts, which are 0 or 1.
  bool counts = false;
};

/// A reduction over a tuple state. Reducers, too, live as long as the process.
struct Reducer {
  std::string name;
  DType result = DType::bool_;
  /// () -> state
  Program identity;
  /// (the parts of each input, the position in the reduced axes as i32 or i64) -> state
  Program lift;
  /// (state, state) -> state. Associative and commutative, up to rounding.
  Program merge;
  /// state -> the parts of the result
  Program finish;
  /// If it has code: a cheaper `merge`, for when the second state's elements have later positions.
  /// The position is then the last part of a state.
  Program merge_later{};
  /// If there are any: a cheaper way than `merge` to the state of up to `max_swept_elements` that
  /// are at hand. The last part of an element's state is then a constant.
  std::vector<Sweep> sweeps{};
  /// the findings of all sweeps -> state
  Program from_findings{};
  /// With sweeps: one that takes a state in place of earlier findings, and so needs no others.
  Sweep onward{};
  /// (that state, the findings of `onward`) -> (the state of all, whether that is accurate)
  Program absorb{};
};

}  // namespace tilery::scalar
