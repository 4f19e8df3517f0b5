#include "graph/control.h"

#include <algorithm>
#include <unordered_set>

#include "graph/key.h"
#include "graph/view.h"

namespace tilery::graph {
namespace {

bool are_equal_constants(const Node& a, const Node& b) {
  const DefinitionPtr first = a.definition();
  const DefinitionPtr second = b.definition();
  return first->as<Constant>() != nullptr && second->as<Constant>() != nullptr &&
         a.type() == b.type() && first->as<Constant>()->bits == second->as<Constant>()->bits;
}

using Written = std::vector<std::pair<NodePtr, DefinitionPtr>>;

/// The pending nodes below `roots` that were made after `serial`, in that order.
Written written_after(std::uint64_t serial, std::span<const NodePtr> roots) {
  Written written;
  std::unordered_set<const Node*> seen;
  const auto visit = [&](const NodePtr& node) {
    if (node->serial <= serial || !seen.insert(node.get()).second) return;
    DefinitionPtr definition = node->definition();
    if (!definition->inputs.empty()) written.emplace_back(node, std::move(definition));
  };
  std::ranges::for_each(roots, visit);
  for (std::size_t i = 0; i < written.size(); ++i) {
    std::ranges::for_each(DefinitionPtr(written[i].second)->inputs, visit);
  }
  std::ranges::sort(written, {}, [](const auto& each) { return each.first->serial; });
  return written;
}

}  // namespace

Body::Body(std::vector<NodePtr> parameters, std::span<const NodePtr> results)
    : parameters(std::move(parameters)), function(results), order(written_order(function)) {
  std::unordered_map<const Node*, int> numbers;
  for (const NodePtr& node : this->parameters) numbers.emplace(node.get(), numbers.size());
  KeyWords words;
  KeyWriter writer(words);
  writer.add(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    const auto found = numbers.find(&function.node(entry));
    parameter_numbers.push_back(found != numbers.end() ? found->second : -1);
    writer.add(parameter_numbers.back());
    writer.add_node(function.node(entry), function.definition(entry), function.inputs(entry));
    writer.add_attributes(function.definition(entry).operation);
    if (const auto* constant = function.as<Constant>(entry))
      writer.add_list<std::uint64_t>(constant->bits);
  }
  writer.add_list<int>(function.results);
  writer.add_list<int>(order);
  key.assign(words.begin(), words.end());
}

NodePtr Body::leaf(int entry, std::span<const NodePtr> arguments) const {
  const int number = parameter_numbers[entry];
  return number >= 0 ? arguments[number]
                     : rebuilt(function.node(entry), function.definition(entry), {});
}

Nodes Body::apply(std::span<const NodePtr> arguments) const {
  std::vector<NodePtr> values(function.size());
  const auto value = [&](int entry) {
    return values[entry] ? values[entry] : values[entry] = leaf(entry, arguments);
  };
  for (const int entry : order) {
    Nodes inputs;
    for (const int input : function.inputs(entry)) inputs.push_back(value(input));
    values[entry] = rebuilt(function.node(entry), function.definition(entry), std::move(inputs));
  }
  Nodes results;
  for (const int result : function.results) results.push_back(value(result));
  return results;
}

bool Body::reads(std::size_t parameter) const {
  return std::ranges::count(parameter_numbers, static_cast<int>(parameter)) > 0;
}

void Control::show(Attributes& attributes) const {
  for (const Body& body : bodies) attributes.add("body", body.key);
}

Types Control::result_types(std::span<const Type> /*operands*/) const {
  const Function& function = bodies[0].function;
  Types types;
  for (const int result : function.results) types.push_back(function.node(result).type());
  return types;
}

bool Control::runs_users_code() const {
  return std::ranges::any_of(bodies, &Function::runs_users_code, &Body::function);
}

const Control* control_in(const Operation& operation) {
  const auto* call = std::get_if<Call>(&operation);
  return call != nullptr ? dynamic_cast<const Control*>(call->op.get()) : nullptr;
}

Nodes rebuilt_since(std::uint64_t serial, std::span<const NodePtr> roots,
                    const std::function<NodePtr(const NodePtr&)>& outside,
                    std::span<const NodePtr> sources) {
  std::unordered_map<const Node*, NodePtr> copies;
  for (const NodePtr& source : sources) copies.emplace(source.get(), source);
  const auto is_inside = [&](const NodePtr& node) { return copies.contains(node.get()); };
  const auto copied = [&](std::span<const NodePtr> nodes) {
    Nodes values;
    for (const NodePtr& node : nodes) {
      values.push_back(is_inside(node) ? copies[node.get()] : outside(node));
    }
    return values;
  };
  for (const auto& [node, definition] : written_after(serial, roots)) {
    if (sources.empty() || std::ranges::any_of(definition->inputs, is_inside)) {
      copies.emplace(node.get(), rebuilt(*node, *definition, copied(definition->inputs)));
    }
  }
  return copied(roots);
}

NodePtr parameter_like(const Node& node) {
  return make_node(node.shape, node.dtype, node.device, Parameter{});
}

Closure::Closure(std::span<const NodePtr> operands) {
  for (const NodePtr& operand : operands) add_operand(operand);
}

NodePtr Closure::add_operand(NodePtr operand) {
  const NodePtr parameter = parameters_.emplace_back(parameter_like(*operand));
  operands_.push_back(std::move(operand));
  return parameter_of_[parameter.get()] = parameter;
}

NodePtr Closure::parameter_for(const NodePtr& node) {
  if (const auto known = parameter_of_.find(node.get()); known != parameter_of_.end()) {
    return known->second;
  }
  const DefinitionPtr definition = node->definition();
  // A plan that knows what `mask[done] = False` assigns can let finished elements stop.
  if (definition->as<Constant>() != nullptr && (node->dtype == bool_ || node->size == 0)) {
    return rebuilt(*node, *definition, {});
  }
  for (auto i = merges_constants_from_.value_or(operands_.size()); i < operands_.size(); ++i) {
    if (are_equal_constants(*operands_[i], *node)) return parameters_[i];
  }
  return parameter_of_[node.get()] = add_operand(node);
}

Nodes Closure::enclose(std::span<const NodePtr> results, std::span<const NodePtr> sources) {
  return rebuilt_since(
      start_, results, [&](const NodePtr& node) { return parameter_for(node); }, sources);
}

template <class Op>
Nodes Closure::call(std::span<const Nodes> results) {
  std::vector<Body> bodies;
  bodies.reserve(results.size());
  for (const Nodes& each : results) bodies.emplace_back(parameters_, each);
  const auto op = std::make_shared<Op>(std::move(bodies));
  const Nodes nodes = make_call(op, Nodes(operands_), op->result_types({}));
  return Nodes(std::span(nodes).subspan(1));
}

Nodes Closure::loop(std::span<const NodePtr> next_state, const NodePtr& condition) && {
  const std::vector<NodePtr> sources = parameters_;
  // The condition and the step may each compare with a number, and so compute one mask.
  if (condition) merges_constants_from_ = operands_.size();
  std::vector<Nodes> results;
  results.push_back(enclose(next_state, sources));
  if (condition) results.push_back(enclose({&condition, 1}, sources));
  return call<Loop>(results);
}

Nodes Closure::cond(std::span<const NodePtr> if_true, std::span<const NodePtr> if_false) && {
  return call<Cond>(std::array{enclose(if_true, {}), enclose(if_false, {})});
}

}  // namespace tilery::graph
