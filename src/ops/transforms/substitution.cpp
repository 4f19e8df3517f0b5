#include "ops/transforms/substitution.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "ops/build.h"
#include "ops/transforms/annotations.h"

namespace tilery::ops {

using graph::Handle;
using graph::NodePtr;

TensorFunction operation_of(const Step& step) {
  return [shape = step.node->shape, dtype = step.node->dtype,
          operation = step.definition->operation](const Tensors& x) -> Tensors {
    if (const auto* call = std::get_if<graph::Call>(&operation)) return make_call(call->op, x);
    return {make_operation(shape, dtype, operation, x)};
  };
}

std::vector<Step> traced_since(std::uint64_t serial, const Tensors& roots,
                               const std::function<bool(const NodePtr&)>& is_known) {
  std::vector<Step> steps;
  std::unordered_set<const graph::Node*> seen;
  const auto visit = [&](const NodePtr& node) {
    if (node->serial <= serial || !seen.insert(node.get()).second) return;
    graph::DefinitionPtr definition = node->definition();
    if (definition->is_traced && !(is_known && is_known(node))) {
      steps.push_back({node, std::move(definition)});
    }
  };
  for (const Tensor& root : roots) visit(Handle::node(root));
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::ranges::for_each(graph::DefinitionPtr(steps[i].definition)->inputs, visit);
  }
  std::ranges::sort(steps, {}, [](const Step& step) { return step.node->serial; });
  return steps;
}

LastUses::LastUses(const std::vector<Step>& steps, const Tensors& roots) {
  for (const Step& step : steps) {
    for (const NodePtr& input : step.definition->inputs) readers_[input.get()] = &step;
  }
  for (const Tensor& root : roots) readers_[Handle::node(root).get()] = nullptr;
}

std::vector<NodePtr> LastUses::at(const Step& step) const {
  std::vector<NodePtr> ended;
  std::ranges::copy_if(step.definition->inputs, std::back_inserter(ended),
                       [&](const NodePtr& input) { return readers_.at(input.get()) == &step; });
  return ended;
}

Tensors parameters_like(const Tensors& values) {
  Tensors parameters;
  for (const Tensor& x : values) {
    parameters.push_back(Handle::wrap(graph::parameter_like(*Handle::node(x))));
  }
  return parameters;
}

Substitution::Substitution(std::uint64_t serial, const Tensors& parameters, const Tensors& values)
    : start_(serial), keeps_annotations_(Differentiating::is_on()) {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    values_[Handle::node(parameters[i])] = {values[i]};
  }
}

Tensor Substitution::value_of(const NodePtr& node) const {
  const auto found = values_.find(node);
  return found != values_.end() ? found->second[0] : Handle::wrap(node);
}

Tensors Substitution::operands_of(const Step& step) const {
  Tensors operands;
  for (const NodePtr& input : step.definition->inputs) operands.push_back(value_of(input));
  return operands;
}

Tensors& Substitution::results_of(const Step& step) {
  if (const auto found = values_.find(step.node); found != values_.end()) return found->second;
  const graph::Definition& definition = *step.definition;
  if (const auto* call = definition.as<graph::Call>()) {
    return values_[step.node] = called(call->op, operands_of(step));
  }
  if (const auto* result = definition.as<graph::Result>()) {
    const auto call = values_.find(definition.inputs[0]);
    return values_[step.node] = {call != values_.end() ? call->second[result->number]
                                                       : Handle::wrap(step.node)};
  }
  return values_[step.node] = {make_operation(step.node->shape, step.node->dtype,
                                              definition.operation, operands_of(step))};
}

void Substitution::forget(const NodePtr& node) {
  if (node->definition()->as<graph::Parameter>() == nullptr) values_.erase(node);
}

Tensors Substitution::operator()(const Tensors& roots) {
  const auto is_known = [&](const NodePtr& node) { return knows(node); };
  for (const Step& step : traced_since(start_, roots, is_known)) results_of(step);
  Tensors values;
  for (const Tensor& root : roots) values.push_back(value_of(Handle::node(root)));
  return values;
}

Tensors Substitution::called(const graph::OperatorPtr& op, const Tensors& operands) const {
  if (keeps_annotations_) return make_call(op, operands);
  if (const auto* annotation = dynamic_cast<const Annotation*>(op.get())) {
    return annotation->expanded(operands);
  }
  const auto* control = dynamic_cast<const graph::Control*>(op.get());
  if (control == nullptr ||
      std::ranges::none_of(control->bodies, has_annotations, &graph::Body::function)) {
    return make_call(op, operands);
  }
  std::vector<graph::Body> bodies;
  for (const graph::Body& body : control->bodies) {
    const Differentiating none(0);
    Substitution plain(0, {}, {});
    bodies.emplace_back(body.parameters, nodes_of(plain(tensors_of(body.function.roots()))));
  }
  if (dynamic_cast<const graph::Loop*>(control) != nullptr) {
    return make_call(std::make_shared<graph::Loop>(std::move(bodies)), operands);
  }
  return make_call(std::make_shared<graph::Cond>(std::move(bodies)), operands);
}

Tensors call_body(const graph::Body& body, const Tensors& arguments) {
  return Substitution(0, tensors_of(body.parameters), arguments)(tensors_of(body.function.roots()));
}

}  // namespace tilery::ops
