#include "scalar/prune.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tilery::scalar {
namespace {

/// The outputs that are `needed`, from all the inputs.
Program part_of(Program program, const std::vector<bool>& needed) {
  std::size_t number = 0;
  std::erase_if(program.outputs, [&](int) { return !needed[number++]; });
  return pruned(std::move(program));
}

}  // namespace

Program pruned(Program program) {
  using Kind = Instruction::Kind;
  std::vector<Instruction>& code = program.code;
  std::vector<bool> needed(code.size());
  std::vector<std::vector<bool>> used_parts;
  for (const Loop& loop : program.loops) used_parts.emplace_back(loop.is_result.size());
  std::vector<std::vector<int>> new_parts(program.loops.size());
  for (const int output : program.outputs) needed[output] = true;
  for (auto i = code.size(); i-- > 0;) {
    if (!needed[i]) continue;
    const Instruction& step = code[i];
    if (step.kind == Kind::iterated) used_parts[code[step.args[0]].bits][step.bits] = true;
    if (step.kind == Kind::loop)
      new_parts[step.bits] = prune(program.loops[step.bits], used_parts[step.bits]);
    for (const int operand : program.operands(step)) needed[operand] = true;
  }

  Program live{.inputs = std::move(program.inputs), .code = {}, .outputs = {}};
  std::vector<int> moved_to(code.size());
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!needed[i]) continue;
    Instruction step = code[i];
    if (step.kind == Kind::iterated) step.bits = new_parts[code[step.args[0]].bits][step.bits];
    if (step.kind == Kind::loop) {
      live.loops.push_back(std::move(program.loops[step.bits]));
      step.bits = live.loops.size() - 1;
    }
    for (int& operand : live.operands(step)) operand = moved_to[operand];
    moved_to[i] = static_cast<int>(live.code.size());
    live.code.push_back(step);
  }
  for (const int output : program.outputs) live.outputs.push_back(moved_to[output]);
  return live;
}

std::vector<int> prune(Loop& loop, const std::vector<bool>& used) {
  std::vector<int> place(loop.inputs.size());
  std::iota(place.begin(), place.end(), 0);
  if (used == loop.is_result) return place;

  // What a step reads of the state, the step before must give.
  std::vector<bool> needed = used;
  needed[0] = true;
  needed.resize(loop.inputs.size());
  Program step;
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    step = part_of(*loop.step, needed);
    for (const Instruction& each : step.code) {
      if (each.kind != Instruction::Kind::input || needed[each.bits]) continue;
      needed[each.bits] = true;
      has_grown |= each.bits < used.size();
    }
  }

  Loop live{.length = loop.length, .holds_still = loop.holds_still};
  step.inputs.clear();
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) continue;
    place[i] = static_cast<int>(live.inputs.size());
    live.inputs.push_back(loop.inputs[i]);
    step.inputs.push_back(loop.step->inputs[i]);
    if (i < used.size()) live.is_result.push_back(used[i]);
  }
  for (Instruction& each : step.code) {
    if (each.kind == Instruction::Kind::input) each.bits = place[each.bits];
  }
  live.step = std::make_shared<const Program>(std::move(step));
  loop = std::move(live);
  return place;
}

}  // namespace tilery::scalar
