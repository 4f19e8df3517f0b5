#include "plan/in_registers.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/shape.h"
#include "graph/view.h"
#include "plan/lane_step.h"
#include "scalar/assume.h"
#include "scalar/loop.h"
#include "scalar/merging.h"
#include "scalar/op_table.h"
#include "scalar/reducers.h"
#include "scalar/value_ops.h"

namespace tilery::plan {
namespace {

using graph::Body;
using graph::NodePtr;
using graph::Nodes;
using scalar::Value;
using scalar::Values;

/// Each boolean of a longer step would take too long to try as its mask.
constexpr std::size_t max_searched_step = 2000;
/// A count is not known when a kernel is planned. Many steps make even a small batch worth sharing
/// among threads, and worth computing only once.
constexpr scalar::Loop::Length usual_length{.usual_steps = 256};

/// A loop over each item of a batch.
struct LaneLoop final : graph::Operator {
  LaneLoop(scalar::Program program, std::size_t rank, graph::Types results)
      : program(std::move(program)),
        text(to_string(this->program)),
        rank(static_cast<int>(rank)),
        results(std::move(results)) {}

  std::string_view name() const override { return "lane_loop"; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("program", std::string_view(text));
    attributes.add("rank", std::int64_t{rank});
    for (const graph::Type& type : results) {
      attributes.add("item", std::span(type.shape).subspan(rank));
    }
  }
  graph::Types result_types(std::span<const graph::Type> /*operands*/) const override {
    return results;
  }
  int batch_rank(std::span<const graph::Type> /*operands*/) const override { return rank; }
  bool is_item_program(std::span<const graph::Type> /*operands*/) const override { return true; }
  scalar::Program item_program(std::span<const graph::Type> /*items*/) const override {
    return program;
  }

  scalar::Program program;
  std::string text;
  int rank;
  graph::Types results;
};

/// The operands of a `LaneLoop`, and the inputs of its program. Elements that differ only in fixed
/// places of their index come from one operand, as parts of its item.
class LaneOperands {
 public:
  LaneOperands(std::span<const NodePtr> operands, const Shape& batch, const NodeReader& read,
               scalar::Tracer& tracer)
      : operands_(operands), batch_(batch), read_(read), tracer_(tracer) {}

  Values parts_of(std::span<const LaneElement> elements) {
    Values parts;
    for (const LaneElement& each : elements) parts = joined(std::move(parts), parts_of(each));
    return parts;
  }

  Nodes nodes() && { return std::move(nodes_); }

 private:
  Values parts_of(const LaneElement& element) {
    if (element.operand == LaneElement::no_operand) {
      const auto bits = static_cast<std::uint64_t>(std::int64_t{element.index[0].constant()});
      return add(graph::make_node(Shape(batch_.size(), 1), int64, operands_[0]->device,
                                  graph::Constant{{bits}}));
    }
    const NodePtr& whole = operands_[element.operand];
    Shape shape(batch_.size(), 1);
    for (const index::Expr& place : element.index) {
      for (std::size_t axis = 0; axis < batch_.size(); ++axis) {
        if (place.variables()[axis]) shape[axis] = batch_[axis];
      }
    }
    if (element.is_address) {
      const NodePtr table = graph::make_alias(*whole, whole->shape, read_(whole));
      const Value first = add(graph::make_view(table, std::move(shape), element.index))[0];
      return {tracer_.change_type(scalar::Primitive::address_of, first, scalar::Type::i64)};
    }
    LaneElement item = element;
    std::int64_t position = 0;
    for (std::int64_t size = 1, axis = 0; axis < std::ssize(item.index); ++axis) {
      const std::int64_t extent = whole->shape[axis];
      if (!item.index[axis].is_constant() || extent == 1 || extent > max_lane_item / size) continue;
      size *= extent;
      position = position * extent + item.index[axis].constant();
      item.index[axis] = index::Expr::variable(static_cast<index::Var>(shape.size()));
      shape.push_back(extent);
    }
    Values& parts = items_[item];
    if (parts.empty()) {
      const bool is_whole =
          shape == whole->shape && item.index == index::identity_map(shape.size());
      parts = add(is_whole ? whole : graph::make_view(whole, std::move(shape), item.index));
    }
    const int count = scalar::part_count(whole->dtype);
    return {parts.begin() + position * count, parts.begin() + (position + 1) * count};
  }

  Values add(NodePtr node) {
    Values parts;
    for (auto left = element_count({node->shape.begin() + std::ssize(batch_), node->shape.end()});
         left > 0; --left) {
      parts = joined(std::move(parts), tracer_.input(node->dtype));
    }
    nodes_.push_back(std::move(node));
    return parts;
  }

  std::span<const NodePtr> operands_;
  const Shape& batch_;
  const NodeReader& read_;
  scalar::Tracer& tracer_;
  Nodes nodes_;
  std::map<LaneElement, Values> items_;
};

/// A boolean of the step after whose failure the wanted state changes no more. Negative if none.
int mask_of(const LaneStep& step) {
  const scalar::Program& program = step.program;
  if (program.code.size() > max_searched_step) return -1;
  for (int mask = 0; mask < std::ssize(program.code); ++mask) {
    const scalar::Instruction& own = program.code[mask];
    if (own.type != scalar::Type::boolean || own.kind == scalar::Instruction::Kind::loop ||
        own.kind == scalar::Instruction::Kind::constant) {
      continue;
    }
    const auto rest = standstill(program, step.state_parts, mask);
    if (rest &&
        std::all_of(rest->is_settled.begin() + 1,
                    rest->is_settled.begin() + 1 + static_cast<std::ptrdiff_t>(step.wanted_parts),
                    std::identity())) {
      return mask;
    }
  }
  return -1;
}

/// The last state of a loop that goes on while the first test of `step` holds.
Values last_state(const LaneStep& step, const Values& first, const Values& invariants) {
  scalar::Tracer& tracer = first[0].tracer();
  const scalar::Program busy = assuming(step.program, step.program.outputs[step.state_parts], true);
  const auto test = [&](const Values& state) {
    return tracer.call(step.program, joined(state, invariants))[step.state_parts];
  };
  const auto advance = [&](const Values& state) {
    const Values next = tracer.call(busy, joined(state, invariants));
    return Values(next.begin(), next.begin() + std::ssize(state));
  };
  return scalar::while_loop(first, test, advance, {}, usual_length);
}

/// Likewise after `count` steps, of which those are skipped that provably change nothing.
Values last_state(LaneStep step, const Values& first, const Values& invariants, Value count) {
  scalar::Tracer& tracer = first[0].tracer();
  const int mask = mask_of(step);
  const scalar::Program busy = mask < 0 ? step.program : assuming(step.program, mask, true);
  if (mask >= 0) step.program.outputs.push_back(mask);
  // The state ends in whether steps are left, so that all lanes can share their counter.
  const auto inputs = [&](const Values& state) {
    return joined(Values(state.begin(), state.end() - 1), invariants);
  };
  const auto test = [&](const Values& state) {
    return mask < 0 ? state.back() : state.back() & tracer.call(step.program, inputs(state)).back();
  };
  const auto advance = [&](const Values& state) {
    const Values next = tracer.call(busy, inputs(state));
    return joined(next, Values{next[0] < count});
  };
  Values last =
      scalar::while_loop(joined(first, Values{first[0] < count}), test, advance, {}, usual_length);
  if (mask >= 0) {
    const Values idle = tracer.call(assuming(step.program, mask, false), inputs(last));
    for (std::size_t i = 1; i <= step.wanted_parts; ++i)
      last[i] = select(last.back(), idle[i], last[i]);
  }
  return last;
}

std::optional<Nodes> fusable_results(const Body& body, std::span<const NodePtr> arguments) {
  const graph::Function& function = body.function;
  std::vector<NodePtr> values(function.size());
  std::map<int, Nodes> results_of_calls;
  const auto values_of = [&](std::span<const int> entries) {
    Nodes nodes;
    for (const int entry : entries) {
      nodes.push_back(values[entry] ? values[entry] : values[entry] = body.leaf(entry, arguments));
    }
    return nodes;
  };
  for (const int entry : body.order) {
    const graph::Definition& definition = function.definition(entry);
    const auto inputs = function.inputs(entry);
    if (const graph::Control* inner = graph::control_in(definition.operation)) {
      auto results = in_registers(*inner, values_of(inputs));
      if (!results) return std::nullopt;
      results_of_calls.emplace(entry, std::move(*results));
    } else if (const auto call = results_of_calls.find(inputs[0]); call != results_of_calls.end()) {
      values[entry] = call->second[definition.as<graph::Result>()->number];
    } else {
      values[entry] = graph::rebuilt(function.node(entry), definition, values_of(inputs));
    }
  }
  return values_of(function.results);
}

bool has_loop(const Body& body) {
  return std::ranges::any_of(body.function.entries, [](const graph::Function::Entry& entry) {
    const graph::Control* inner = graph::control_in(entry.definition->operation);
    return inner != nullptr && (dynamic_cast<const graph::Loop*>(inner) != nullptr ||
                                std::ranges::any_of(inner->bodies, has_loop));
  });
}

std::optional<Nodes> selected(const graph::Control& cond, std::span<const NodePtr> operands) {
  // One that should not run may never end.
  if (std::ranges::any_of(cond.bodies, has_loop)) return std::nullopt;
  const auto first = fusable_results(cond.bodies[0], operands);
  const auto second = fusable_results(cond.bodies[1], operands);
  if (!first || !second) return std::nullopt;
  Nodes results;
  for (std::size_t i = 0; i < first->size(); ++i) {
    const graph::Node& like = *(*first)[i];
    results.push_back(
        graph::make_node(like.shape, like.dtype, like.device,
                         graph::Elementwise{&scalar::function(scalar::Op::where, like.dtype)},
                         Nodes(std::array{operands[0], (*first)[i], (*second)[i]})));
  }
  return results;
}

/// Gives each state to a `LaneLoop`. States of other shapes may need several.
class LoopFuser {
 public:
  LoopFuser(const Body& step, const Body* condition, std::span<const NodePtr> operands,
            const NodeReader& read)
      : step_(step),
        condition_(condition),
        operands_(operands.begin(), operands.end()),
        read_(read),
        results_(step.function.results.size() + graph::Loop::first_state) {
    for (std::size_t state = graph::Loop::first_state; state < results_.size(); ++state) {
      if (operands[state]->size == 0) results_[state] = operands[state];
    }
  }

  std::optional<Nodes> finish() && {
    const auto any = condition_ != nullptr ? AnyCondition::in(condition_->function) : std::nullopt;
    if (any) {
      const graph::Node& mask = condition_->function.node(any->mask);
      if (mask.size > 0 && add_loop(mask.shape, &*any)) condition_ = nullptr;
    }
    for (std::vector<int> left; !(left = states_left({}, INT64_MAX)).empty();) {
      const int largest =
          std::ranges::max(left, {}, [&](int state) { return operands_[state]->size; });
      if (!add_loop(operands_[largest]->shape, nullptr)) return std::nullopt;
    }
    return Nodes(std::span(results_).subspan(graph::Loop::first_state));
  }

 private:
  std::vector<int> states_left(const Shape& batch, std::int64_t max_item) const {
    std::vector<int> states;
    for (int state = graph::Loop::first_state; state < std::ssize(results_); ++state) {
      const auto item = item_shape(operands_[state]->shape, batch);
      if (!results_[state] && item && element_count(*item) <= max_item) states.push_back(state);
    }
    return states;
  }

  /// Its batch is as many of the first axes of `shape` as can be.
  bool add_loop(const Shape& shape, const AnyCondition* any) {
    TableReader read_table;
    if (read_) read_table = [&](int operand) { return read_(operands_[operand]); };
    for (Shape batch = shape; element_count(*item_shape(shape, batch)) <= max_lane_item;
         batch.pop_back()) {
      const LaneRequest request{
          step_, condition_, any, batch, states_left(batch, max_lane_item), read_table};
      if (const auto step = lane_step(request); step && add_loop(request, *step)) return true;
      if (batch.empty()) break;
    }
    return false;
  }

  bool add_loop(const LaneRequest& request, const LaneStep& step) {
    std::vector<bool> is_final(step.state_parts, true);
    if (request.any != nullptr) {
      // A lane that stops by itself misses the steps that others still need.
      auto rest = standstill(step.program, step.state_parts, step.program.outputs.back());
      if (!rest) return false;
      is_final = std::move(rest->is_kept);
    }
    scalar::Tracer tracer;
    LaneOperands operands(operands_, request.batch, read_, tracer);
    const Values first = joined(Values{tracer.constant(scalar::Type::i64, 0)},
                                operands.parts_of(std::span(step.state).subspan(1)));
    const Values invariants = operands.parts_of(step.invariants);
    const Value count = operands.parts_of(std::array{LaneElement{0, {}}})[0];
    const Values last = condition_ != nullptr ? last_state(step, first, invariants)
                                              : last_state(step, first, invariants, count);

    graph::Types types{{request.batch, int64}};
    for (const int state : request.wanted) types.push_back(operands_[state]->type());
    const Values outputs(last.begin(),
                         last.begin() + 1 + static_cast<std::ptrdiff_t>(step.wanted_parts));
    const auto op = std::make_shared<LaneLoop>(tracer.finish(outputs), request.batch.size(), types);
    const Nodes call = graph::make_call(op, std::move(operands).nodes(), types);
    auto part = is_final.begin() + 1;
    for (std::size_t i = 0; i < request.wanted.size(); ++i) {
      const NodePtr& result = call[i + 2];
      const auto end = part + result->size / call[1]->size * scalar::part_count(result->dtype);
      if (std::all_of(std::exchange(part, end), end, std::identity()))
        results_[request.wanted[i]] = result;
    }
    if (request.any != nullptr) operands_[0] = greatest(call[1]);
    return true;
  }

  static NodePtr greatest(const NodePtr& counts) {
    const graph::Reduce reduce{
        &scalar::reducer(scalar::Reduction::max, int64, counts->size),
        static_cast<std::uint32_t>((std::uint64_t{1} << counts->shape.size()) - 1)};
    return graph::make_node({}, int64, counts->device, reduce, Nodes({&counts, 1}));
  }

  const Body& step_;
  /// Null once the first operand says how many steps there are.
  const Body* condition_;
  std::vector<NodePtr> operands_;
  const NodeReader& read_;
  /// For each operand that is a state.
  std::vector<NodePtr> results_;
};

}  // namespace

std::optional<Nodes> in_registers(const graph::Control& op, std::span<const NodePtr> operands,
                                  const NodeReader& read) {
  if (dynamic_cast<const graph::Cond*>(&op) != nullptr) return selected(op, operands);
  std::vector<Body> bodies;
  bodies.reserve(op.bodies.size());
  for (const Body& body : op.bodies) {
    const auto results = fusable_results(body, body.parameters);
    if (!results) return std::nullopt;
    bodies.emplace_back(body.parameters, *results);
  }
  return LoopFuser(bodies[0], bodies.size() > 1 ? &bodies[1] : nullptr, operands, read).finish();
}

}  // namespace tilery::plan
