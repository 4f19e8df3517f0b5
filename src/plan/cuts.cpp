#include "plan/cuts.h"

#include <algorithm>
#include <unordered_map>

#include "core/checked.h"
#include "core/shape.h"
#include "graph/view.h"
#include "plan/cost.h"
#include "plan/estimate.h"

namespace tilery::plan {
namespace {

using graph::Function;
using graph::NodePtr;
using transform::Holders;
using transform::Loop;
using transform::Steps;

/// Longer kernels compile slowly and run out of registers, so they must promise this much.
constexpr double min_gain = 0.1;
/// More kernels must each be compiled.
constexpr double min_gain_with_more_kernels = 0.25;
/// So many small products may follow one another in any formula. They differ in size, so the first
/// says nothing of what the others cost.
constexpr int max_steps_by_chance = 7;

Plan sketch_of(std::span<const NodePtr> states, const runtime::Backend& backend) {
  if (states.empty()) return {};
  return sketch_plan(Job(Function(states), {}, backend.pointer_alignment()), backend);
}

schedule::Tuning costs_for(const Function& function, const runtime::Backend& backend,
                           bool is_streamed) {
  schedule::Tuning costs = backend.tuning();
  // A streamed state goes to a disk. But other cuts could give a sum other bits than in memory.
  constexpr double disk_slowness = 32;
  const auto reduces = [](const graph::Function::Entry& entry) {
    return entry.definition->as<graph::Reduce>() != nullptr;
  };
  if (is_streamed && std::ranges::none_of(function.entries, reduces))
    costs.byte_cost *= disk_slowness;
  return costs;
}

/// Doubles a stretch for as long as that pays. `sketch` plans so many steps, and gave `one` for 1.
int longest_stretch(const Plan& one, const std::function<Plan(int)>& sketch, int most,
                    const schedule::Tuning& costs) {
  int count = 1;
  for (double cost = cost_of(one, costs); 2 * count <= most; count *= 2) {
    const Plan longer = sketch(2 * count);
    const double doubled = cost_of(longer, costs);
    const double gain = 1 - doubled / (2 * cost);
    const bool has_more_kernels = longer.steps.size() > one.steps.size();
    if (!(gain > (has_more_kernels ? min_gain_with_more_kernels : min_gain))) break;
    cost = doubled;
  }
  return count;
}

/// Of the first `count` steps, if all that they are given is in memory.
Plan sketch_steps(const Function& function, const Steps& steps, const Loop& loop, int count,
                  const runtime::Backend& backend) {
  std::unordered_map<int, NodePtr> values;
  const int begin = loop.bounds[0];
  const int end = loop.bounds[count];
  for (const int entry : std::span(steps.order).subspan(begin, end - begin)) {
    graph::Nodes inputs;
    for (const int input : function.inputs(entry)) {
      NodePtr& value = values[input];
      const bool is_plain = function.is_leaf(input) && !function.as<graph::Parameter>(input);
      if (!value) {
        value = is_plain ? graph::rebuilt(function.node(input), function.definition(input), {})
                         : stand_in_for(function.node(input));
      }
      inputs.push_back(value);
    }
    values[entry] =
        graph::rebuilt(function.node(entry), function.definition(entry), std::move(inputs));
  }
  graph::Nodes states;
  for (const int state : states_of(function, steps, loop, begin, end, Holders::ignored)) {
    states.push_back(values[state]);
  }
  return sketch_of(states, backend);
}

int steps_per_stretch(const Function& function, const Steps& steps, const Loop& loop,
                      const runtime::Backend& backend, const schedule::Tuning& costs) {
  const auto is_fusable = [&](int entry) { return function.definition(entry).is_fusable(); };
  const auto order = steps.order.begin();
  if (!std::all_of(order + loop.bounds[0], order + loop.bounds.back(), is_fusable)) return 1;
  const auto sketch = [&](int count) {
    return sketch_steps(function, steps, loop, count, backend);
  };
  const auto is_item_program = [&](int entry) {
    return function.definition(entry).is_item_program;
  };
  if (loop.step_count() <= max_steps_by_chance &&
      std::any_of(order + loop.bounds[0], order + loop.bounds.back(), is_item_program) &&
      sketch(loop.step_count()).steps.size() == 1) {
    return loop.step_count();
  }
  const Plan one = sketch(1);
  const int count = longest_stretch(one, sketch, loop.step_count(), costs);
  // The few steps that would be left over might as well join the others.
  if (count > 1 && loop.step_count() < 2 * count &&
      sketch(loop.step_count()).steps.size() <= one.steps.size()) {
    return loop.step_count();
  }
  return count;
}

}  // namespace

NodePtr stand_in_for(const graph::Node& node) {
  if (node.size == 0)
    return graph::make_node(node.shape, node.dtype, node.device, graph::Constant{});
  auto nowhere = std::make_shared<runtime::Buffer>();
  return graph::make_alias(node, node.shape, {nowhere, 0, row_major_strides(node.shape)});
}

int steps_per_stretch(const graph::Loop& loop, std::span<const NodePtr> operands,
                      const runtime::Backend& backend, bool is_streamed) {
  // The steps that are left over are taken one by one.
  constexpr int max_stretch = 8;
  const graph::Body& step = loop.step();
  if (!step.function.is_fusable() || transform::find_steps(step.function).need_cuts()) return 1;
  const auto sketch = [&](int count) {
    std::vector<NodePtr> arguments(operands.begin(), operands.end());
    const auto state = std::span(arguments).subspan(graph::Loop::first_state, loop.state_count());
    for (std::size_t i = 0; i < loop.first_invariant(); ++i) {
      arguments[i] = stand_in_for(*step.parameters[i]);
    }
    while (count-- > 0) std::ranges::move(step.apply(arguments), state.begin());
    graph::Nodes computed;
    for (const NodePtr& value : state) {
      if (!value->definition()->inputs.empty()) computed.push_back(graph::twin_of(*value));
    }
    return sketch_of(computed, backend);
  };
  return longest_stretch(sketch(1), sketch, max_stretch,
                         costs_for(step.function, backend, is_streamed));
}

std::vector<bool> is_better_fused(const Function& function) {
  const auto shares = needed_shares(function);
  std::int64_t room = graph::vast_size;
  for (const int result : function.results) {
    room = std::max(room, saturating_mul(function.node(result).size, 2));
  }
  std::vector<bool> verdicts(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    verdicts[entry] = shares[entry] < 0.5 || function.node(entry).size > room;
  }
  return verdicts;
}

std::vector<Cut> choose_cuts(const Function& function, const Steps& steps,
                             const runtime::Backend& backend, bool is_streamed) {
  std::vector<Cut> cuts;
  if (!steps.need_cuts()) return cuts;
  const schedule::Tuning costs = costs_for(function, backend, is_streamed);
  const std::vector<bool> stays_fused = is_better_fused(function);
  for (const Loop& loop : steps.loops) {
    if (!loop.needs_cuts()) continue;
    const int stretch = steps_per_stretch(function, steps, loop, backend, costs);
    for (int end = stretch; end < loop.step_count(); end += stretch) {
      const int place = loop.bounds[end];
      auto states =
          states_of(function, steps, loop, loop.bounds[end - stretch], place, Holders::ignored);
      if (std::ranges::any_of(states, [&](int state) { return stays_fused[state]; })) break;
      cuts.push_back({place, std::move(states), (loop.step_count() - end - 1) / stretch + 1});
    }
  }
  std::ranges::stable_sort(cuts, {}, &Cut::place);
  return cuts;
}

}  // namespace tilery::plan
