#include "ir/builder.h"

#include <algorithm>

#include "core/fail.h"
#include "index/range.h"
#include "scalar/prune.h"

namespace tilery::ir {
namespace {

/// Leaves each loop with what the stores need of it. Parts that they do not need are spoilt.
void prune_scalar_loops(Kernel& kernel) {
  if (kernel.scalar_loops.empty()) return;
  std::vector<bool> needed(kernel.values.size());
  for (const Store& store : kernel.stores) needed[store.value] = true;
  std::vector<std::vector<Value*>> results(kernel.scalar_loops.size());
  for (auto id = needed.size(); id-- > 0;) {
    if (!needed[id]) continue;
    Value& value = kernel.values[id];
    if (value.kind == Value::Kind::iterated)
      results[kernel.values[value.args[0]].bits].push_back(&value);
    if (value.kind == Value::Kind::loop) {
      scalar::Loop& loop = kernel.scalar_loops[value.bits];
      std::vector<bool> used(loop.is_result.size());
      for (const Value* result : results[value.bits]) used[result->bits] = true;
      const std::vector<int> place = prune(loop, used);
      for (Value* result : results[value.bits]) result->bits = place[result->bits];
    }
    for (const ValueId operand : kernel.operands(value)) needed[operand] = true;
  }
}

}  // namespace

Var Builder::add_variable(Integer extent) {
  if (kernel_.extents.size() == index::max_variables) {
    fail<ValueError>("a kernel needs more than {} loops: eval part of the expression first",
                     index::max_variables);
  }
  kernel_.extents.push_back(extent);
  return static_cast<Var>(kernel_.extents.size() - 1);
}

ValueId Builder::intern(Value value) {
  const auto [entry, is_new] =
      known_.try_emplace({value.kind, value.type, value.primitive, value.args, value.bits,
                          value.reduction, value.access},
                         static_cast<ValueId>(kernel_.values.size()));
  if (is_new) {
    value.variables |= value.access.variables();
    kernel_.values.push_back(std::move(value));
  }
  return entry->second;
}

ValueId Builder::constant(Type type, std::uint64_t bits) {
  return intern({.kind = Value::Kind::constant, .type = type, .bits = bits});
}

ValueId Builder::scalar(Type type, int number) {
  return intern(
      {.kind = Value::Kind::scalar, .type = type, .bits = static_cast<std::uint64_t>(number)});
}

ValueId Builder::position(Type type, Expr expr) {
  return intern({.kind = Value::Kind::position, .type = type, .access = {0, std::move(expr)}});
}

ValueId Builder::guard(Expr expr) {
  const auto [low, high] = index::range(expr, extents());
  if (low >= 0 || high < 0) return constant(Type::boolean, low >= 0 ? 1 : 0);
  return intern({.kind = Value::Kind::guard, .access = {0, std::move(expr)}});
}

ValueId Builder::read(Value value) {
  const auto never = [&](const Expr& guard) { return index::range(guard, extents()).max < 0; };
  const auto always = [&](const Expr& guard) { return index::range(guard, extents()).min >= 0; };
  if (std::ranges::any_of(value.access.guards, never)) return constant(value.type, 0);
  std::erase_if(value.access.guards, always);
  return intern(std::move(value));
}

ValueId Builder::load(Type type, Access access) {
  return read({.kind = Value::Kind::load, .type = type, .access = std::move(access)});
}

ValueId Builder::gather(Type type, Access access, ValueId offset) {
  return read({.kind = Value::Kind::gather,
               .type = type,
               .args = {offset},
               .access = std::move(access),
               .variables = kernel_.values[offset].variables});
}

ValueId Builder::address(Type type, Access access) {
  access.guards.clear();
  return intern({.kind = Value::Kind::gather,
                 .type = Type::i64,
                 .primitive = Primitive::address_of,
                 .args = {constant(Type::i64, 0)},
                 .bits = static_cast<std::uint64_t>(type),
                 .access = std::move(access)});
}

ValueId Builder::apply(Primitive primitive, Type type, std::span<const ValueId> args) {
  const Value& first = kernel_.values[args[0]];
  if (primitive == Primitive::address_of) {
    // A load whose guards never hold is a constant, and no loop runs there.
    return first.kind == Value::Kind::load ? address(first.type, first.access) : constant(type, 0);
  }
  if (primitive == Primitive::select && first.kind == Value::Kind::constant) {
    return args[first.bits != 0 ? 1 : 2];
  }
  if (primitive == Primitive::select && args[1] == args[2]) return args[1];
  Value value{.kind = Value::Kind::apply, .type = type, .primitive = primitive};
  std::ranges::copy(args, value.args.begin());
  for (const ValueId arg : args) value.variables |= kernel_.values[arg].variables;
  return intern(std::move(value));
}

std::vector<ValueId> Builder::call(const scalar::Program& program, std::span<const ValueId> inputs,
                                   std::span<const Expr> guards) {
  const auto iterate = [&](const scalar::Loop& each, std::span<const ValueId> args) {
    std::vector<ValueId> state(args.begin(), args.end());
    for (const Expr& expr : guards)
      state[0] = apply(Primitive::bit_and, Type::boolean, std::array{state[0], guard(expr)});
    const ValueId run = loop(each, state);
    state.resize(each.is_result.size());
    for (std::size_t part = 0; part < state.size(); ++part) state[part] = iterated(run, part);
    return state;
  };
  return scalar::replay(
      program, inputs, [&](Type type, std::uint64_t bits) { return constant(type, bits); },
      [&](Primitive primitive, Type type, auto args) { return apply(primitive, type, args); },
      iterate);
}

ValueId Builder::loop(scalar::Loop loop, std::vector<ValueId> inputs) {
  Value value{.kind = Value::Kind::loop};
  for (const ValueId input : inputs) value.variables |= kernel_.values[input].variables;
  loop.inputs = std::move(inputs);
  auto& all = kernel_.scalar_loops;
  value.bits = std::ranges::find(all, loop) - all.begin();
  if (value.bits == all.size()) all.push_back(std::move(loop));
  return intern(std::move(value));
}

ValueId Builder::iterated(ValueId loop, std::size_t part) {
  const Value& run = kernel_.values[loop];
  return intern({.kind = Value::Kind::iterated,
                 .type = kernel_.scalar_loops[run.bits].step->inputs[part],
                 .args = {loop},
                 .bits = part,
                 .variables = run.variables});
}

std::vector<ValueId> Builder::reduce(const scalar::Reducer& reducer, std::vector<Var> loops,
                                     std::vector<ValueId> state) {
  if (loops.empty()) return state;
  VarSet variables;
  for (const ValueId part : state) variables |= kernel_.values[part].variables;
  variables &= ~index::set_of(loops);

  auto& all = kernel_.reductions;
  const auto twin = std::ranges::find_if(all, [&](const Reduction& other) {
    return other.reducer == &reducer && other.loops == loops && other.state == state;
  });
  const auto number = static_cast<int>(twin - all.begin());
  if (twin == all.end()) all.push_back({&reducer, std::move(loops), state, variables});

  state.resize(reducer.merge.outputs.size());
  for (std::size_t part = 0; part < state.size(); ++part) {
    state[part] = intern({.kind = Value::Kind::reduced,
                          .type = reducer.merge.inputs[part],
                          .bits = part,
                          .reduction = number,
                          .variables = variables});
  }
  return state;
}

Kernel Builder::finish(std::vector<Var> loops) && {
  prune_scalar_loops(kernel_);
  const auto needed = kernel_.needed_for(kernel_.stored_values());
  Kernel live{std::move(kernel_.extents), std::move(loops), {}, {}, std::move(kernel_.stores)};
  std::vector<ValueId> new_id(needed.size());
  std::vector<int> new_reduction(kernel_.reductions.size(), -1);
  for (std::size_t id = 0; id < needed.size(); ++id) {
    if (!needed[id]) continue;
    Value& value = kernel_.values[id];
    for (ValueId& arg : value.args) arg = new_id[arg];
    if (value.kind == Value::Kind::reduced) {
      int& number = new_reduction[value.reduction];
      if (number < 0) {
        number = static_cast<int>(live.reductions.size());
        live.reductions.push_back(std::move(kernel_.reductions[value.reduction]));
        for (ValueId& part : live.reductions.back().state) part = new_id[part];
      }
      value.reduction = number;
    }
    if (value.kind == Value::Kind::loop) {
      live.scalar_loops.push_back(std::move(kernel_.scalar_loops[value.bits]));
      for (ValueId& input : live.scalar_loops.back().inputs) input = new_id[input];
      value.bits = live.scalar_loops.size() - 1;
    }
    new_id[id] = static_cast<ValueId>(live.values.size());
    live.values.push_back(std::move(value));
  }
  for (Store& store : live.stores) store.value = new_id[store.value];
  return live;
}

}  // namespace tilery::ir
