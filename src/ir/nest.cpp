#include "ir/nest.h"

#include <algorithm>

namespace tilery::ir {
namespace {

constexpr std::int64_t max_gap = 3;

/// Places what `targets` need, is not yet `placed`, and depends only on `bound` variables.
Block place(const Kernel& kernel, const std::vector<ValueId>& targets, const VarSet& bound,
            std::vector<bool>& placed) {
  const auto needed = kernel.needed_for(targets);
  std::vector<std::size_t> stage_of(kernel.values.size());
  Block block(1);
  for (ValueId id = 0; id < std::ssize(kernel.values); ++id) {
    if (!needed[id] || placed[id]) continue;
    const Value& value = kernel.values[id];
    auto& stage = stage_of[id];
    for (const ValueId operand : kernel.operands(value)) stage = std::max(stage, stage_of[operand]);
    if (!index::is_subset(value.variables, bound)) continue;
    if (value.kind == Value::Kind::reduced) {
      const auto& loops = kernel.reductions[value.reduction].loops;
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

std::vector<AccessGroup> group(const Kernel& kernel, std::vector<Store> accesses) {
  // The stable order by first appearance keeps buffer numbers and offsets out of generated code.
  std::vector<std::vector<Store>> families;
  for (Store& access : accesses) {
    const auto family = std::ranges::find_if(families, [&](const std::vector<Store>& members) {
      const Access& other = members[0].access;
      return other.buffer == access.access.buffer && other.guards == access.access.guards &&
             other.address.without_constant() == access.access.address.without_constant();
    });
    (family == families.end() ? families.emplace_back() : *family).push_back(std::move(access));
  }
  std::vector<AccessGroup> groups;
  for (auto& family : families) {
    const auto constant = [](const Store& member) { return member.access.address.constant(); };
    std::ranges::sort(family, {}, constant);
    for (std::size_t i = 0; i < family.size(); ++i) {
      if (i == 0 || constant(family[i]) - constant(family[i - 1]) > max_gap + 1) {
        groups.push_back({family[i].access, kernel.values[family[i].value].type, {}});
      }
      groups.back().members.push_back(
          {constant(family[i]) - groups.back().first.address.constant(), family[i].value});
    }
  }
  return groups;
}

}  // namespace

std::vector<ValueId> states(const Kernel& kernel, const Pass& pass) {
  std::vector<ValueId> parts;
  for (const int number : pass.reductions) {
    std::ranges::copy(kernel.reductions[number].state, std::back_inserter(parts));
  }
  return parts;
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

std::vector<ValueId> AccessGroup::values() const {
  std::vector<ValueId> ids;
  ids.reserve(members.size());
  for (const Member& member : members) ids.push_back(member.value);
  return ids;
}

bool AccessGroup::is_dense(std::size_t start, std::size_t count) const {
  return start + count <= members.size() &&
         members[start + count - 1].offset - members[start].offset ==
             static_cast<std::int64_t>(count) - 1;
}

std::vector<AccessGroup> load_groups(const Kernel& kernel, const std::vector<ValueId>& values) {
  std::vector<Store> loads;
  for (const ValueId id : values) {
    const Value& value = kernel.values[id];
    if (value.kind == Value::Kind::load) loads.push_back({value.access, id});
  }
  return group(kernel, std::move(loads));
}

std::vector<AccessGroup> store_groups(const Kernel& kernel) { return group(kernel, kernel.stores); }

}  // namespace tilery::ir
