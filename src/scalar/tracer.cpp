#include "scalar/tracer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.h"

namespace tilery::scalar {
namespace {

std::uint64_t literal_bits(Type type, long double literal) {
  if (type == Type::boolean) return literal != 0;
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(literal));
  if (type == Type::f64) return std::bit_cast<std::uint64_t>(static_cast<double>(literal));
  const auto magnitude = static_cast<std::uint64_t>(std::abs(literal));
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

std::span<int> used_args(Instruction& step) {
  const int count = step.kind == Instruction::Kind::apply ? arity(step.primitive) : 0;
  return std::span(step.args).first(count);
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
  return record({.kind = Instruction::Kind::constant,
                 .type = type,
                 .bits = literal_bits(type, literal.literal_)});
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
  Values values;
  for (Instruction step : program.code) {
    for (int& arg : used_args(step)) arg = values[arg].index_;
    values.push_back(step.kind == Instruction::Kind::input ? inputs[step.bits] : record(step));
  }
  Values results;
  for (const int output : program.outputs) results.push_back(values[output]);
  return results;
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
  if (x.type() == type) return x;
  return record({.type = type, .primitive = primitive, .args = {x.index_}});
}

Value Tracer::record(const Instruction& step) {
  const auto [entry, is_new] =
      recorded_.try_emplace({step.kind, step.type, step.primitive, step.args, step.bits},
                            static_cast<int>(program_.code.size()));
  if (is_new) program_.code.push_back(step);
  return {this, entry->second};
}

Program Tracer::finish(const Values& outputs) const {
  std::vector<Instruction> code = program_.code;
  std::vector<bool> needed(code.size());
  for (const Value& output : outputs) needed[output.index_] = true;
  for (auto i = code.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const int arg : used_args(code[i])) needed[arg] = true;
  }

  Program program{.inputs = program_.inputs, .code = {}, .outputs = {}};
  std::vector<int> moved_to(code.size());
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!needed[i]) continue;
    for (int& arg : used_args(code[i])) arg = moved_to[arg];
    moved_to[i] = static_cast<int>(program.code.size());
    program.code.push_back(code[i]);
  }
  for (const Value& output : outputs) program.outputs.push_back(moved_to[output.index_]);
  return program;
}

}  // namespace tilery::scalar
