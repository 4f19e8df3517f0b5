#include "scalar/program.h"

#include <fmt/format.h>

#include <bit>

namespace tilery::scalar {
namespace {

std::string constant_text(Type type, std::uint64_t bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  if (type == Type::f32) {
    return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  if (type == Type::f64) return fmt::to_string(std::bit_cast<double>(bits));
  if (!is_signed(type)) return fmt::to_string(bits);
  const int unused = 64 - 8 * size_of(type);
  return fmt::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

std::string instruction_text(const Instruction& step) {
  if (step.kind == Instruction::Kind::input) return fmt::format("input {}", step.bits);
  if (step.kind == Instruction::Kind::constant) return constant_text(step.type, step.bits);
  const auto args = std::span(step.args).first(arity(step.primitive));
  return fmt::format("{}(%{})", name(step.primitive), fmt::join(args, ", %"));
}

}  // namespace

int cost(const Program& program) {
  int total = 0;
  for (const Instruction& step : program.code) {
    if (step.kind == Instruction::Kind::apply) total += cost(step.primitive, step.type);
  }
  return total;
}

std::string to_string(const Program& program) {
  std::string text;
  int index = 0;
  for (const Instruction& step : program.code) {
    text += fmt::format("%{}: {} = {}\n", index++, name(step.type), instruction_text(step));
  }
  return text + fmt::format("return %{}\n", fmt::join(program.outputs, ", %"));
}

}  // namespace tilery::scalar
