#include "ir/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tilery::ir {
namespace {

std::string describe_loops(const Kernel& kernel, const std::vector<Var>& loops) {
  std::vector<std::string> bounds;
  bounds.reserve(loops.size());
  for (const Var var : loops) bounds.push_back(fmt::format("d{} < {}", var, kernel.extents[var]));
  return loops.empty() ? "one point" : fmt::to_string(fmt::join(bounds, ", "));
}

std::string describe(const Access& access, Type type) {
  auto text = fmt::format("{} b{}[{}]", name(type), access.buffer, to_string(access.address));
  for (const Expr& guard : access.guards) text += fmt::format(" if {} >= 0", to_string(guard));
  return text;
}

}  // namespace

VarSet Access::variables() const {
  VarSet set = address.variables();
  for (const Expr& guard : guards) set |= guard.variables();
  return set;
}

std::span<const ValueId> Kernel::operands(const Value& value) const {
  if (value.kind == Value::Kind::reduced) return reductions[value.reduction].state;
  if (value.kind != Value::Kind::apply) return {};
  return std::span(value.args).first(arity(value.primitive));
}

std::vector<bool> Kernel::needed_for(std::span<const ValueId> targets) const {
  std::vector<bool> needed(values.size());
  for (const ValueId id : targets) needed[id] = true;
  for (auto id = values.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const ValueId operand : operands(values[id])) needed[operand] = true;
  }
  return needed;
}

std::vector<ValueId> Kernel::stored_values() const {
  std::vector<ValueId> ids;
  ids.reserve(stores.size());
  for (const Store& store : stores) ids.push_back(store.value);
  return ids;
}

std::vector<const Expr*> Kernel::expressions() const {
  std::vector<const Expr*> all;
  for (const Value& value : values) {
    if (value.access.address != 0) all.push_back(&value.access.address);
    for (const Expr& guard : value.access.guards) all.push_back(&guard);
  }
  for (const Store& store : stores) all.push_back(&store.access.address);
  return all;
}

std::vector<std::vector<Var>> Kernel::loop_lists() const {
  std::vector<std::vector<Var>> lists{loops};
  for (const Reduction& reduction : reductions) {
    if (std::ranges::count(lists, reduction.loops) == 0) lists.push_back(reduction.loops);
  }
  return lists;
}

std::string to_string(const Kernel& kernel) {
  std::string text = fmt::format("for {}\n", describe_loops(kernel, kernel.loops));
  std::map<std::string_view, int> operations;
  for (const Value& value : kernel.values) {
    if (value.kind == Value::Kind::apply) ++operations[name(value.primitive)];
    if (value.kind == Value::Kind::load) {
      text += fmt::format("load {}\n", describe(value.access, value.type));
    }
  }
  if (!operations.empty()) {
    text += "compute";
    for (const auto& [operation, count] : operations) {
      text += count == 1 ? fmt::format(" {}", operation) : fmt::format(" {}*{}", operation, count);
    }
    text += '\n';
  }
  for (const Reduction& reduction : kernel.reductions) {
    text += fmt::format("reduce {} over {}\n", reduction.reducer->name,
                        describe_loops(kernel, reduction.loops));
  }
  for (const Store& store : kernel.stores) {
    text += fmt::format("store {}\n", describe(store.access, kernel.values[store.value].type));
  }
  return text;
}

}  // namespace tilery::ir
