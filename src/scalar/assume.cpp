#include "scalar/assume.h"

#include <utility>

namespace tilery::scalar {
namespace {

using InstructionKind = Instruction::Kind;

Instruction constant_of(Type type, std::uint64_t bits) {
  return {.kind = InstructionKind::constant, .type = type, .bits = bits};
}

bool is_constant(const Instruction& step) { return step.kind == InstructionKind::constant; }
bool is_zero(const Instruction& step) { return is_constant(step) && step.bits == 0; }
bool applies(const Instruction& step, Primitive primitive) {
  return step.kind == InstructionKind::apply && step.primitive == primitive;
}

/// Makes a constant of it, and of the booleans whose values then follow.
void fix(Program& program, int known, bool value) {
  const Instruction step = std::exchange(program.code[known], constant_of(Type::boolean, value));
  if (applies(step, value ? Primitive::bit_and : Primitive::bit_or)) {
    fix(program, step.args[0], value);
    fix(program, step.args[1], value);
  } else if (applies(step, Primitive::bit_xor) && is_constant(program.code[step.args[1]])) {
    fix(program, step.args[0], value != (program.code[step.args[1]].bits != 0));
  }
}

/// The instruction that has the value of number `own`, which may become a constant.
int folded(Program& program, int own) {
  Instruction& step = program.code[own];
  if (step.kind != InstructionKind::apply) return own;
  const Instruction& first = program.code[step.args[0]];
  if (step.primitive == Primitive::select) {
    if (step.args[1] == step.args[2]) return step.args[1];
    return is_constant(first) ? step.args[first.bits != 0 ? 1 : 2] : own;
  }
  if (step.primitive == Primitive::convert && is_zero(first)) step = constant_of(step.type, 0);
  if (step.kind != InstructionKind::apply || arity(step.primitive) != 2 || is_float(step.type))
    return own;
  const int fixed = step.args[is_constant(first) ? 0 : 1];
  const int other = step.args[is_constant(first) ? 1 : 0];
  if (!is_constant(program.code[fixed])) return own;
  const bool is_nothing = program.code[fixed].bits == 0;
  const bool is_true = !is_nothing && step.type == Type::boolean;
  switch (step.primitive) {
    case Primitive::add: return is_nothing ? other : own;
    case Primitive::subtract: return is_nothing && fixed == step.args[1] ? other : own;
    case Primitive::multiply: return is_nothing ? fixed : own;
    case Primitive::bit_and: return is_nothing ? fixed : is_true ? other : own;
    case Primitive::bit_or: return is_nothing ? other : is_true ? fixed : own;
    case Primitive::bit_xor:
      if (is_constant(program.code[other])) {
        step = constant_of(step.type, program.code[fixed].bits ^ program.code[other].bits);
        return own;
      }
      return is_nothing ? other : own;
    default: return own;
  }
}

}  // namespace

Program assuming(Program program, int known, bool value) {
  fix(program, known, value);
  std::vector<int> same(program.code.size());
  for (int own = 0; own < std::ssize(same); ++own) {
    for (int& operand : program.operands(program.code[own])) operand = same[operand];
    same[own] = folded(program, own);
  }
  for (int& output : program.outputs) output = same[output];
  return program;
}

std::optional<Standstill> standstill(const Program& step, std::size_t state_size, int mask) {
  const Program idle = assuming(step, mask, false);
  Standstill found{std::vector<bool>(state_size), std::vector<bool>(state_size)};
  std::vector<bool> decides(step.code.size());
  decides[mask] = true;
  for (auto own = static_cast<int>(step.code.size()); own-- > 0;) {
    const Instruction& instruction = step.code[own];
    for (const int operand : step.operands(instruction)) {
      if (decides[own]) decides[operand] = true;
    }
    if (decides[own] && applies(instruction, Primitive::value_at)) return std::nullopt;
    if (instruction.kind != InstructionKind::input || instruction.bits >= state_size) continue;
    const Instruction& next = idle.code[idle.outputs[instruction.bits]];
    const bool is_kept = next == idle.code[own];
    if (decides[own] && !is_kept) return std::nullopt;
    found.is_kept[instruction.bits] = is_kept;
    found.is_settled[instruction.bits] =
        is_kept ||
        (applies(next, Primitive::add) && next.args[0] == own && is_zero(idle.code[next.args[1]]));
  }
  return found;
}

}  // namespace tilery::scalar
