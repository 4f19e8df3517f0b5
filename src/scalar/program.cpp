#include "scalar/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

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

std::string instruction_text(const Program& program, const Instruction& step) {
  using Kind = Instruction::Kind;
  if (step.kind == Kind::input) return fmt::format("input {}", step.bits);
  if (step.kind == Kind::constant) return constant_text(step.type, step.bits);
  if (step.kind == Kind::iterated) return fmt::format("%{}[{}]", step.args[0], step.bits);
  const auto args = fmt::to_string(fmt::join(program.operands(step), ", %"));
  if (step.kind == Kind::apply) return fmt::format("{}(%{})", name(step.primitive), args);
  return fmt::format("loop(%{}) {{\n{}}}", args, to_string(*program.loops[step.bits].step));
}

/// Leaves room for sums of many.
int capped(std::int64_t cost) { return static_cast<int>(std::min<std::int64_t>(cost, 1 << 20)); }

}  // namespace

std::strong_ordering operator<=>(const Loop& a, const Loop& b) {
  const auto order = std::tie(a.inputs, a.is_result, a.length, a.holds_still) <=>
                     std::tie(b.inputs, b.is_result, b.length, b.holds_still);
  return std::is_neq(order) || a.step == b.step ? order : *a.step <=> *b.step;
}

std::span<const int> Program::operands(const Instruction& step) const {
  using Kind = Instruction::Kind;
  if (step.kind == Kind::loop) return loops[step.bits].inputs;
  if (step.kind == Kind::apply) return std::span(step.args).first(arity(step.primitive));
  return std::span(step.args).first(step.kind == Kind::iterated ? 1 : 0);
}

std::span<int> Program::operands(Instruction& step) {
  if (step.kind == Instruction::Kind::loop) return loops[step.bits].inputs;
  return std::span(step.args).first(std::as_const(*this).operands(step).size());
}

int cost(const Program& program) {
  std::int64_t total = 0;
  for (const Instruction& step : program.code) {
    if (step.kind == Instruction::Kind::apply) total += cost(step.primitive, step.type);
  }
  for (const Loop& loop : program.loops) total += cost(loop);
  return capped(total);
}

int cost(const Loop& loop) {
  return capped(1 + std::int64_t{loop.length.usual_steps} * cost(*loop.step));
}

int operation_count(const Program& program) {
  auto count = static_cast<int>(
      std::ranges::count(program.code, Instruction::Kind::apply, &Instruction::kind));
  for (const Loop& loop : program.loops) count += operation_count(*loop.step);
  return count;
}

int widest_size(const Program& program) {
  int widest = 1;
  for (const Instruction& step : program.code) widest = std::max(widest, size_of(step.type));
  for (const Loop& loop : program.loops) widest = std::max(widest, widest_size(*loop.step));
  return widest;
}

std::string to_string(const Program& program) {
  std::string text;
  int index = 0;
  for (const Instruction& step : program.code) {
    text +=
        fmt::format("%{}: {} = {}\n", index++, name(step.type), instruction_text(program, step));
  }
  return text + fmt::format("return %{}\n", fmt::join(program.outputs, ", %"));
}

}  // namespace tilery::scalar
