#include "ir/kernel.h"

#include <algorithm>

namespace tilery::ir {

VarSet Access::variables() const {
  VarSet set = address.variables();
  for (const Expr& guard : guards) set |= guard.variables();
  return set;
}

bool Kernel::is_swept(const Reduction& reduction) const {
  return !reduction.reducer->sweeps.empty() &&
         values[reduction.state.back()].kind == Value::Kind::constant;
}

bool Kernel::has_sweeps() const {
  return std::ranges::any_of(reductions, [&](const Reduction& each) { return is_swept(each); });
}

std::span<const ValueId> Kernel::operands(const Value& value) const {
  if (value.kind == Value::Kind::reduced) return reductions[value.reduction].state;
  if (value.kind == Value::Kind::loop) return scalar_loops[value.bits].inputs;
  if (value.kind == Value::Kind::gather || value.kind == Value::Kind::iterated)
    return std::span(value.args).first(1);
  if (value.kind != Value::Kind::apply) return {};
  return std::span(value.args).first(arity(value.primitive));
}

int Kernel::cost(const Value& value) const {
  if (value.kind == Value::Kind::loop) return scalar::cost(scalar_loops[value.bits]);
  return value.kind == Value::Kind::apply ? scalar::cost(value.primitive, value.type) : 0;
}

int Kernel::code_size(const Value& value) const {
  return value.kind == Value::Kind::loop ? 1 + operation_count(*scalar_loops[value.bits].step) : 1;
}

std::vector<bool> Kernel::needed_for(std::span<const ValueId> targets,
                                     std::vector<bool> known) const {
  known.resize(values.size());
  std::vector<bool> needed(values.size());
  for (const ValueId id : targets) needed[id] = !known[id];
  for (auto id = values.size(); id-- > 0;) {
    if (!needed[id]) continue;
    for (const ValueId operand : operands(values[id])) needed[operand] = !known[operand];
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

}  // namespace tilery::ir
