#include "scalar/tracer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.h"
#include "scalar/prune.h"

namespace tilery::scalar {
namespace {

template <class Number>
std::uint64_t literal_bits(Type type, Number literal) {
  if (type == Type::boolean) return literal != 0;
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(literal));
  if (type == Type::f64) return std::bit_cast<std::uint64_t>(static_cast<double>(literal));
  const auto magnitude = static_cast<std::uint64_t>(literal < 0 ? -literal : literal);
  return (literal < 0 ? -magnitude : magnitude) & (UINT64_MAX >> (64 - 8 * size_of(type)));
}

bool takes(Primitive primitive, Type type) {
  using enum Primitive;
  if (primitive == select) return true;
  if (is_packed(primitive)) return type == Type::u32;
  if (primitive >= negate) return is_float(type);
  if (primitive >= bit_and && primitive <= bit_xor) return !is_float(type);
  if (primitive >= remainder && primitive <= shift_right && is_float(type)) return false;
  return type != Type::boolean;
}

}  // namespace

Type Value::type() const { return tracer_->program_.code[index_].type; }
Value Value::like(Value literal) const { return tracer_->constant(type(), literal); }

Value Tracer::input(Type type) {
  program_.inputs.push_back(type);
  return record(
      {.kind = Instruction::Kind::input, .type = type, .bits = program_.inputs.size() - 1});
}

Values Tracer::input(DType dtype) {
  Values parts{input(part_type(dtype))};
  if (part_count(dtype) == 2) parts.push_back(input(part_type(dtype)));
  return parts;
}

Value Tracer::constant(Type type, Value literal) {
  return record(
      {.kind = Instruction::Kind::constant,
       .type = type,
       .bits = std::visit([&](auto x) { return literal_bits(type, x); }, literal.literal_)});
}

Values Tracer::constant(DType dtype, const ElementBits& bits) {
  Values parts;
  for (int i = 0; i < part_count(dtype); ++i) {
    parts.push_back(
        record({.kind = Instruction::Kind::constant, .type = part_type(dtype), .bits = bits[i]}));
  }
  return parts;
}

Values Tracer::call(const Program& program, const Values& inputs) {
  const auto constant = [&](Type type, std::uint64_t bits) {
    return record({.kind = Instruction::Kind::constant, .type = type, .bits = bits});
  };
  const auto apply = [&](Primitive primitive, Type type, std::span<const Value> args) {
    Instruction step{.type = type, .primitive = primitive};
    std::ranges::transform(args, step.args.begin(), &Value::index_);
    return record(step);
  };
  const auto iterate = [&](Loop loop, std::span<const Value> args) {
    std::ranges::transform(args, loop.inputs.begin(), &Value::index_);
    return record(std::move(loop));
  };
  return replay<Value>(program, inputs, constant, apply, iterate);
}

Value Tracer::apply(Primitive primitive, std::initializer_list<Value> args) {
  const int conditions = primitive == Primitive::select ? 1 : 0;
  const Value* typed = std::find_if(args.begin() + conditions, args.end(),
                                    [](const Value& arg) { return arg.tracer_ != nullptr; });
  if (typed == args.end()) fail<TypeError>("{}: literals alone have no type", name(primitive));
  Tracer& tracer = typed->tracer();
  const Type type = typed->type();
  if (!takes(primitive, type))
    fail<TypeError>("{}: not defined for {}", name(primitive), name(type));

  const bool compares = primitive >= Primitive::equal && primitive <= Primitive::less_equal;
  Instruction step{.type = compares ? Type::boolean : type, .primitive = primitive};
  int position = 0;
  for (Value arg : args) {
    const Type expected = position < conditions ? Type::boolean : type;
    if (arg.tracer_ == nullptr) arg = tracer.constant(expected, arg);
    if (arg.type() != expected) {
      fail<TypeError>("{}: expected {}, got {}", name(primitive), name(expected), name(arg.type()));
    }
    step.args[position++] = arg.index_;
  }
  return tracer.record(step);
}

Value Tracer::change_type(Primitive primitive, Value x, Type type) {
  if (x.type() == type && primitive <= Primitive::bitcast) return x;
  return record({.type = type, .primitive = primitive, .args = {x.index_}});
}

Value Tracer::record(const Instruction& step) {
  const auto [entry, is_new] =
      recorded_.try_emplace({step.kind, step.type, step.primitive, step.args, step.bits},
                            static_cast<int>(program_.code.size()));
  if (is_new) program_.code.push_back(step);
  return {this, entry->second};
}

Values Tracer::record(Loop loop) {
  const auto run = static_cast<int>(program_.code.size());
  program_.code.push_back({.kind = Instruction::Kind::loop, .bits = program_.loops.size()});
  Values state;
  for (std::size_t part = 0; part < loop.is_result.size(); ++part) {
    state.push_back(record({.kind = Instruction::Kind::iterated,
                            .type = loop.step->inputs[part],
                            .args = {run},
                            .bits = part}));
  }
  program_.loops.push_back(std::move(loop));
  return state;
}

Values Tracer::repeat(const Values& state, const std::function<Values(const Values&)>& step,
                      Loop::Length length, bool holds_still) {
  if (state.empty() || std::ranges::any_of(state, &Value::is_literal) ||
      state[0].type() != Type::boolean) {
    fail<TypeError>("loop: the state must have types, and begin with a boolean");
  }
  const auto first = static_cast<int>(program_.code.size());
  const auto outer_loops = program_.loops.size();
  Values parts;
  for (const Value& part : state) {
    parts.push_back({this, static_cast<int>(program_.code.size())});
    program_.code.push_back({.kind = Instruction::Kind::input, .type = part.type()});
  }
  Values next = step(parts);
  if (next.size() != state.size())
    fail<TypeError>("loop: a state of {} parts became one of {}", state.size(), next.size());
  // Parts that stay as they are become invariants.
  std::vector<std::size_t> changed;
  for (std::size_t i = 0; i < state.size(); ++i) {
    if (next[i].is_literal()) next[i] = state[i].like(next[i]);
    if (next[i].type() != state[i].type()) {
      fail<TypeError>("loop: a state of type {} became {}", name(state[i].type()),
                      name(next[i].type()));
    }
    if (i == 0 || next[i].index_ != parts[i].index_) changed.push_back(i);
  }

  Loop loop = enclose(first, state, next, changed);
  loop.length = length;
  loop.holds_still = holds_still;
  program_.code.resize(first);
  program_.loops.resize(outer_loops);
  std::erase_if(recorded_, [&](const auto& entry) { return entry.second >= first; });
  const Values final_state = record(std::move(loop));
  Values results = state;
  results[0] = constant(Type::boolean, false);
  for (std::size_t i = 1; i < changed.size(); ++i) results[changed[i]] = final_state[i];
  return results;
}

Loop Tracer::enclose(int first, const Values& state, const Values& next,
                     const std::vector<std::size_t>& changed) const {
  Loop loop{.length = {}};
  Program step;
  std::vector<int> moved_to(program_.code.size(), -1);
  const auto add = [&](const Instruction& instruction) {
    step.code.push_back(instruction);
    return static_cast<int>(step.code.size() - 1);
  };
  const auto add_input = [&](int outside) {
    loop.inputs.push_back(outside);
    step.inputs.push_back(program_.code[outside].type);
    return add({.kind = Instruction::Kind::input,
                .type = step.inputs.back(),
                .bits = step.inputs.size() - 1});
  };
  const auto inside = [&](int index) {
    if (moved_to[index] < 0 && index >= first) index = state[index - first].index_;
    if (moved_to[index] < 0) {
      const bool is_constant = program_.code[index].kind == Instruction::Kind::constant;
      moved_to[index] = is_constant ? add(program_.code[index]) : add_input(index);
    }
    return moved_to[index];
  };
  for (const std::size_t i : changed) moved_to[first + i] = add_input(state[i].index_);
  for (auto i = first + state.size(); i < program_.code.size(); ++i) {
    Instruction instruction = program_.code[i];
    if (instruction.kind == Instruction::Kind::loop) {
      step.loops.push_back(program_.loops[instruction.bits]);
      instruction.bits = step.loops.size() - 1;
    }
    for (int& operand : step.operands(instruction)) operand = inside(operand);
    moved_to[i] = add(instruction);
  }
  for (const std::size_t i : changed) step.outputs.push_back(inside(next[i].index_));
  loop.step = std::make_shared<const Program>(std::move(step));
  // No use has the first part for a result, so any use prunes the loop.
  loop.is_result.assign(changed.size(), true);
  return loop;
}

Program Tracer::finish(const Values& outputs) const {
  Program program = program_;
  for (const Value& output : outputs) program.outputs.push_back(output.index_);
  return pruned(std::move(program));
}

}  // namespace tilery::scalar
