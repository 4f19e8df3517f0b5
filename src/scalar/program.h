#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "scalar/primitive.h"

namespace tilery::scalar {

struct Instruction {
  enum class Kind : std::uint8_t {
    input,     ///< number `bits`
    constant,  ///< `bits`, zero-extended
    apply,     ///< `primitive` of `args`
    loop,      ///< runs loop number `bits`, and is no value itself
    iterated,  ///< part `bits` of the final state of the loop that `args[0]` runs
  };

  Kind kind = Kind::apply;
  Type type = Type::boolean;
  Primitive primitive = Primitive::add;
  /// Earlier instructions; the first `arity(primitive)` count.
  std::array<int, 3> args{};
  std::uint64_t bits = 0;

  friend auto operator<=>(const Instruction&, const Instruction&) = default;
};

struct Program;

/// Replaces a state with its `step` for as long as its first part, a boolean, holds. An element
/// whose loop has ended keeps its results, whatever its neighbours do. scalar/loop.h writes one.
struct Loop {
  struct Length {
    /// For estimates. 0 marks a loop that is seldom entered.
    int usual_steps = 8;
    /// Whether it may run for so long that it must let itself be interrupted.
    bool may_be_long = true;

    friend auto operator<=>(const Length&, const Length&) = default;
  };

  /// (state, invariants) -> state. The results need all of it.
  std::shared_ptr<const Program> step{};
  /// The first state and the invariants, as values of what holds the loop.
  std::vector<int> inputs{};
  /// For each part of the state, whether it is read afterwards. The first never is.
  std::vector<bool> is_result{};
  Length length;
  /// Whether further steps would leave an element's results as they are, so none need be frozen.
  bool holds_still = false;

  /// These two compare the steps' code.
  friend std::strong_ordering operator<=>(const Loop& a, const Loop& b);
  friend bool operator==(const Loop& a, const Loop& b) { return std::is_eq(a <=> b); }
};

/// A pure function on scalars, in which every instruction is used.
struct Program {
  std::vector<Type> inputs;
  std::vector<Instruction> code;
  std::vector<int> outputs;
  std::vector<Loop> loops{};

  Type output_type(std::size_t output) const { return code[outputs[output]].type; }
  /// The instructions that `step` is computed from.
  std::span<const int> operands(const Instruction& step) const;
  std::span<int> operands(Instruction& step);
  friend auto operator<=>(const Program&, const Program&) = default;
};

/// The sum of its primitives' costs, with loops that take their usual steps.
int cost(const Program& program);
int cost(const Loop& loop);
/// The primitives in its code, those of its loops included.
int operation_count(const Program& program);
/// The bytes of its widest type.
int widest_size(const Program& program);
std::string to_string(const Program& program);

/// Replays `program` on another kind of value. `constant(type, bits)` and
/// `apply(primitive, type, std::span<const Value>)` each return a `Value`.
/// `iterate(loop, std::span<const Value>)` returns a `std::vector` with the final state.
template <class Value, class Constant, class Apply, class Iterate>
std::vector<Value> replay(const Program& program, std::span<const Value> inputs,
                          Constant&& constant, Apply&& apply, Iterate&& iterate) {
  using Kind = Instruction::Kind;
  std::vector<Value> values;
  values.reserve(program.code.size());
  std::vector<std::vector<Value>> final_states(program.loops.size());
  std::vector<Value> args;
  for (const Instruction& step : program.code) {
    if (step.kind == Kind::input) {
      values.push_back(inputs[step.bits]);
    } else if (step.kind == Kind::constant) {
      values.push_back(constant(step.type, step.bits));
    } else if (step.kind == Kind::iterated) {
      values.push_back(final_states[program.code[step.args[0]].bits][step.bits]);
    } else {
      args.clear();
      for (const int operand : program.operands(step)) args.push_back(values[operand]);
      const std::span<const Value> given(args);
      if (step.kind == Kind::loop)
        final_states[step.bits] = iterate(program.loops[step.bits], given);
      values.push_back(step.kind == Kind::loop ? args[0] : apply(step.primitive, step.type, given));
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
