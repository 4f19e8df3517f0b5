// The stages of what is not fusable: calls, updates, and the cuts of loops.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.h"
#include "core/shape.h"
#include "graph/view.h"
#include "plan/item_program.h"
#include "plan/stager.h"

namespace tilery::plan {
namespace {

using graph::Handle;
using graph::NodePtr;
using graph::Stored;

/// Maps onto the boxes of `shape` that lie around `box`, each with its own shape.
std::vector<std::pair<Shape, index::Map>> boxes_around(std::span<const index::Range> box,
                                                       Shape shape) {
  std::vector<std::pair<Shape, index::Map>> boxes;
  index::Map map = index::identity_map(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto add = [&](std::int64_t begin, std::int64_t end) {
      if (begin == end) return;
      auto& [own_shape, own_map] = boxes.emplace_back(shape, map);
      own_shape[axis] = end - begin;
      own_map[axis] += begin;
    };
    add(0, box[axis].min);
    add(box[axis].max + 1, shape[axis]);
    shape[axis] = box[axis].max + 1 - box[axis].min;
    map[axis] += box[axis].min;
  }
  return boxes;
}

/// The item program at `entry` on other operands. Results that `function` lacks are null, so that
/// no stage computes them for a later one.
graph::Nodes pending_results(const graph::Function& function, int entry, graph::Nodes operands) {
  const graph::OperatorPtr& op = function.as<graph::Call>(entry)->op;
  graph::Types types = op->result_types(graph::types_of(operands));
  const graph::Nodes all = graph::make_call(op, std::move(operands), std::move(types));
  graph::Nodes results;
  results.resize(all.size() - 1);
  for (const int result : results_of(function, entry)) {
    const int number = function.as<graph::Result>(result)->number;
    results[number] = all[number + 1];
  }
  return results;
}

}  // namespace

std::string heading_of(const graph::Operator& op, const graph::Types& operands) {
  std::vector<std::string> items;
  for (const auto& [shape, dtype] : operands) {
    items.push_back(fmt::format("{} {}", name(dtype), to_string(shape)));
  }
  return fmt::format("call {}: {}\n", op.name(), fmt::join(items, ", "));
}

graph::Nodes Stager::replay(const graph::Function& function, std::span<const int> order,
                            std::span<const Cut> cuts,
                            const std::function<NodePtr(int leaf)>& value_of_leaf) {
  Job::List<NodePtr> values;
  values.resize(function.size());
  std::map<int, graph::Nodes> results_of_calls;
  Job::List<int> uses_left;
  uses_left.resize(function.size());
  std::vector<bool> is_result(function.size());
  for (const int input : function.edges) ++uses_left[input];
  for (const int result : function.results) {
    ++uses_left[result];
    is_result[result] = true;
  }
  std::vector<NodePtr*> living;
  const auto use = [&](int entry) {
    if (!values[entry]) values[entry] = value_of_leaf(entry);
    return --uses_left[entry] > 0 ? values[entry] : std::move(values[entry]);
  };
  const auto replay_entry = [&](int entry) -> NodePtr {
    if (const auto* result = function.as<graph::Result>(entry)) {
      const int call = function.inputs(entry)[0];
      NodePtr value = results_of_calls.at(call)[result->number];
      if (--uses_left[call] == 0) results_of_calls.erase(call);
      if (is_result[entry] && value->definition()->is_item_program) {
        value->definition()->spent = HUGE_VAL;
      }
      return value;
    }
    graph::Nodes inputs;
    for (const int input : function.inputs(entry)) inputs.push_back(use(input));
    if (const auto* how = function.as<graph::Call>(entry)) {
      results_of_calls.emplace(entry, function.definition(entry).is_item_program
                                          ? pending_results(function, entry, std::move(inputs))
                                          : call(how->op, std::move(inputs)));
      return nullptr;
    }
    if (const auto* how = function.as<graph::Update>(entry)) {
      std::erase_if(living, [](const NodePtr* value) { return *value == nullptr; });
      const bool is_dead = uses_left[function.inputs(entry)[0]] == 0;
      return update(*how, std::move(inputs[0]), std::move(inputs[1]),
                    is_dead ? std::span(living) : std::span<NodePtr*>());
    }
    NodePtr value =
        graph::rebuilt(function.node(entry), function.definition(entry), std::move(inputs));
    // It is stored in the end, so the first stage that needs it may as well do that.
    if (is_result[entry]) value->definition()->spent = HUGE_VAL;
    return value;
  };

  // A state stays in `values` until its cut, although its last use as an input may be a view.
  for (const Cut& cut : cuts) {
    for (const int entry : cut.states) ++uses_left[entry];
  }
  const int count = order.empty() ? function.size() : static_cast<int>(order.size());
  for (int place = 0; place < count; ++place) {
    for (; !cuts.empty() && cuts[0].place == place; cuts = cuts.subspan(1)) {
      graph::Nodes states;
      for (const int entry : cuts[0].states) states.push_back(use(entry));
      compute(std::move(states), {}, cuts[0].stretches_left);
    }
    const int entry = order.empty() ? place : order[place];
    if (function.is_leaf(entry)) continue;
    values[entry] = replay_entry(entry);
    living.push_back(&values[entry]);
  }
  graph::Nodes results;
  for (const int result : function.results) results.push_back(use(result));
  return results;
}

graph::Nodes Stager::call(const graph::OperatorPtr& op, graph::Nodes operands) {
  if (const auto* flow = dynamic_cast<const graph::Control*>(op.get())) {
    return control(*flow, std::move(operands));
  }
  const graph::Types operand_types = graph::types_of(operands);
  const graph::Types types = op->result_types(operand_types);
  if (target_.is_explained) next_.heading += heading_of(*op, operand_types);
  if (target_.streamed_on) return streamed_call(op, operands, types);

  std::vector<int> dead;
  std::vector<Tensor> tensors;
  const std::size_t consumed_before = consumed_.size();
  for (NodePtr& operand : operands) {
    if (op->overwrites_operands() && operand.use_count() == 1) consumed_.push_back(operand.get());
    if (graph::is_sole_holder(operand)) dead.push_back(place_in_slot(read(operand)).slot);
    tensors.push_back(Handle::wrap(std::move(operand)));
  }
  dead_operands_.swap(dead);
  Lowering lowering(*this);
  const std::vector<Tensor> given = op->lower(lowering, tensors);
  dead_operands_.swap(dead);
  consumed_.resize(consumed_before);

  graph::Nodes results;
  for (const Tensor& result : given) results.push_back(Handle::node(result));
  if (!std::ranges::equal(results, types, {}, &graph::Node::type)) {
    fail<Error>("{}: its results are not of the types that it announced", op->name());
  }
  return results;
}

void Stager::set_readers_aside(const NodePtr& base, std::span<NodePtr* const> living) {
  // Each is searched, and an earlier reader has been set aside by an earlier update.
  constexpr std::size_t max_searched = 16;
  const runtime::Buffer& memory = *read(base).buffer;
  std::vector<NodePtr*> readers;
  std::int64_t room = base->bytes() / 4;
  for (NodePtr* value : living.last(std::min(living.size(), max_searched))) {
    if (!graph::reads(*value, memory)) continue;
    readers.push_back(value);
    room -= std::min((*value)->bytes(), base->bytes());
  }
  if (room < 0) return;
  for (NodePtr* value : readers) *value = graph::make_alias(**value, (*value)->shape, copy(*value));
}

NodePtr Stager::update(const graph::Update& update, NodePtr base, NodePtr value,
                       std::span<NodePtr* const> living) {
  const auto region_in = [&](const Stored& place) {
    return *graph::strided_view(place, base->dtype, value->shape, update.region);
  };
  const auto box = graph::large_box_of(update, value->shape, *base);
  if (!box) {
    const Stored old = read(base);
    if (base->definition()->as<Stored>() == nullptr) settle(base, old);
    if (graph::reads(value, *old.buffer)) {
      value = graph::make_alias(*value, value->shape, copy(value));
    }
  }
  if (!box && graph::is_own_memory(*base) && !graph::is_sole_holder(base)) {
    set_readers_aside(base, living);
  }
  if (graph::is_sole_holder(base)) {
    compute(graph::Nodes({&value, 1}), {region_in(read(base))});
    return base;
  }
  if (!box) {
    Stored place = copy(base);
    compute(graph::Nodes({&value, 1}), {region_in(place)});
    return graph::make_alias(*base, base->shape, std::move(place));
  }
  // The value goes straight to new memory, and only what lies around it is copied.
  Stored place = allocate(base->type());
  graph::Nodes pieces({&value, 1});
  std::vector destinations{region_in(place)};
  for (auto& [shape, map] : boxes_around(*box, base->shape)) {
    destinations.push_back(*graph::strided_view(place, base->dtype, shape, map));
    pieces.push_back(graph::make_view(base, std::move(shape), std::move(map)));
  }
  NodePtr result = graph::make_alias(*base, base->shape, std::move(place));
  base.reset();
  compute(std::move(pieces), std::move(destinations));
  return result;
}

}  // namespace tilery::plan
