#include "ir/nest.h"

#include <algorithm>
#include <stdexcept>

namespace tilery::ir {
namespace {

/// Places what `targets` need, is not yet `placed`, and depends only on `bound` variables.
Block place(const Kernel& kernel, const std::vector<ValueId>& targets, const VarSet& bound,
            std::vector<bool>& placed) {
  // What lies behind a placed reduction may have the variable of another loop that is open now.
  const auto needed = kernel.needed_for(targets, placed);
  std::vector<std::size_t> stage_of(kernel.values.size());
  Block block(1);
  for (ValueId id = 0; id < std::ssize(kernel.values); ++id) {
    if (!needed[id]) continue;
    const Value& value = kernel.values[id];
    auto& stage = stage_of[id];
    for (const ValueId operand : kernel.operands(value)) stage = std::max(stage, stage_of[operand]);
    if (!index::is_subset(value.variables, bound)) continue;
    if (value.kind == Value::Kind::reduced) {
      const auto& loops = kernel.reductions[value.reduction].loops;
      if ((index::set_of(loops) & bound).any())
        throw std::logic_error("a kernel has a loop inside another over the same variable");
      auto& passes = block[stage++].passes;
      auto pass = std::ranges::find(passes, loops, &Pass::loops);
      if (pass == passes.end()) pass = passes.insert(pass, {loops, {}, {}});
      if (std::ranges::count(pass->reductions, value.reduction) == 0) {
        pass->reductions.push_back(value.reduction);
      }
      if (stage == block.size()) block.emplace_back();
    }
    block[stage].values.push_back(id);
  }
  for (Stage& stage : block) {
    for (const ValueId id : stage.values) placed[id] = true;
    for (Pass& pass : stage.passes) {
      auto placed_inside = placed;
      pass.body =
          place(kernel, states(kernel, pass), bound | index::set_of(pass.loops), placed_inside);
    }
  }
  return block;
}

}  // namespace

std::vector<ValueId> states(const Kernel& kernel, const Pass& pass) {
  std::vector<ValueId> parts;
  for (const int number : pass.reductions) {
    std::ranges::copy(kernel.reductions[number].state, std::back_inserter(parts));
  }
  return parts;
}

bool has_sweeps(const Kernel& kernel, const Pass& pass) {
  return std::ranges::any_of(
      pass.reductions, [&](int number) { return kernel.is_swept(kernel.reductions[number]); });
}

std::vector<Block> nest(const Kernel& kernel) {
  const auto targets = kernel.stored_values();
  std::vector<bool> placed(kernel.values.size());
  std::vector<Block> blocks;
  for (std::size_t depth = 0; depth <= kernel.loops.size(); ++depth) {
    const VarSet bound = index::set_of(std::span(kernel.loops).first(depth));
    blocks.push_back(place(kernel, targets, bound, placed));
  }
  return blocks;
}

}  // namespace tilery::ir
