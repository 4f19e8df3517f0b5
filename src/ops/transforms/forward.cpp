#include "ops/transforms/forward.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/control/transforms.h"
#include "ops/elementwise/derivatives.h"
#include "ops/reductions/derivatives.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

Tensor fitted_to(const Tensor& value, const Tensor& tangent) {
  return broadcast_to(astype(tangent, value.dtype()), value.shape());
}

Tangents tangents_of(const Step& step, Forward& call) {
  const graph::Definition& definition = *step.definition;
  if (const auto* elementwise = definition.as<graph::Elementwise>()) {
    return {elementwise_tangent(*elementwise->function, call)};
  }
  if (const auto* reduce = definition.as<graph::Reduce>()) return {reduced_tangent(*reduce, call)};
  if (const auto* control = graph::control_in(definition.operation)) {
    return control_tangents({definition.as<graph::Call>()->op, control}, call);
  }
  if (const auto* own = definition.as<graph::Call>()) {
    const auto* op = dynamic_cast<const Operator*>(own->op.get());
    if (op == nullptr) refuse_derivative(own->op->name());
    return op->tangents(call);
  }
  // All others only move elements.
  Tensors moved = call.operands;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    if (has_tangents(moved[i].dtype())) moved[i] = call.tangent(i);
  }
  return {make_operation(step.node->shape, step.node->dtype, definition.operation, moved)};
}

/// Those whose tangents would reach `results`. No other need have a rule.
std::unordered_set<const graph::Node*> wanted_for(const Tensors& results,
                                                  const std::vector<Step>& steps) {
  std::unordered_set<const graph::Node*> wanted;
  for (const Tensor& x : results) wanted.insert(Handle::node(x).get());
  for (const auto& [node, definition] : steps | std::views::reverse) {
    if (!passes_tangents(*node, *definition)) wanted.erase(node.get());
    if (!wanted.contains(node.get())) continue;
    for (const NodePtr& input : definition->inputs) wanted.insert(input.get());
  }
  return wanted;
}

}  // namespace

bool passes_tangents(const graph::Node& node, const graph::Definition& definition) {
  if (definition.as<graph::Call>() != nullptr) return !stops_gradients(definition);
  return has_tangents(node.dtype);
}

Tangents push_forward(Trace& trace, const Tangents& tangents, std::size_t count) {
  std::unordered_map<const graph::Node*, Tangents> known;
  const auto tangent_of = [&](const NodePtr& node, int number = 0) {
    const auto found = known.find(node.get());
    return found != known.end() ? found->second[number] : std::nullopt;
  };
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (trace.parameters[i].size() > 0) {
      known[Handle::node(trace.parameters[i]).get()] = {tangents[i]};
    }
  }
  const auto tangents_at = [&](const Step& step, Tensors& results) -> Tangents {
    const graph::Nodes& inputs = step.definition->inputs;
    if (const auto* result = step.definition->as<graph::Result>()) {
      return {tangent_of(inputs[0], result->number)};
    }
    Forward call{trace.primal.operands_of(step), results, {}};
    for (const NodePtr& input : inputs) call.tangents.push_back(tangent_of(input));
    Tangents found = present(call.tangents).empty() ? Tangents() : tangents_of(step, call);
    found.resize(results.size());
    results = call.results;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (Tangent& x = found[i]) x = fitted_to(results[i], *x);
    }
    return found;
  };
  const Tensors roots = with_checks(trace.results, trace.checks);
  const std::vector<Step> steps = traced_since(trace.primal.start(), roots);
  const LastUses last_uses(steps, roots);
  const auto wanted = wanted_for(first(count, trace.results), steps);
  for (const Step& step : steps) {
    Tensors& results = trace.primal.results_of(step);
    if (wanted.contains(step.node.get())) known[step.node.get()] = tangents_at(step, results);
    for (const NodePtr& input : last_uses.at(step)) {
      trace.primal.forget(input);
      known.erase(input.get());
    }
  }
  Tangents found;
  for (const Tensor& x : first(count, trace.results)) found.push_back(tangent_of(Handle::node(x)));
  return found;
}

Tangents push_forward(const TensorFunction& function, Forward& call) {
  const std::vector<bool> varies = presence(call.tangents);
  Trace trace([&](const Tensors& some) { return function(replaced(varies, call.operands, some)); },
              chosen(varies, call.operands));
  Tangents tangents = push_forward(trace, chosen(varies, call.tangents), trace.results.size());
  call.results = trace.primal(trace.results);
  trace.check(call.results);
  return tangents;
}

Tensors fitted_or_zeros(const Tangents& tangents, const Tensors& values) {
  Tensors all;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Tangent& x = i < tangents.size() ? tangents[i] : std::nullopt;
    all.push_back(x ? fitted_to(values[i], *x) : zeros_like(values[i]));
  }
  return all;
}

void check_primals(std::string_view operation, const Tensors& primals) {
  for (const Tensor& x : primals) {
    if (has_tangents(x.dtype())) continue;
    fail<TypeError>("{}: a tensor of {} has no derivative; convert it to a float first", operation,
                    name(x.dtype()));
  }
}

Tensors checked_like(std::string_view operation, std::string_view what, Tensors given,
                     const Tensors& values) {
  if (given.size() != values.size()) {
    fail<ValueError>("{}: there are {} {}s for {} tensors", operation, given.size(), what,
                     values.size());
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Tensor& value = values[i];
    if (given[i].shape() != value.shape()) {
      fail<ShapeError>("{}: {} {} has shape {}, but its value has {}", operation, what, i,
                       to_string(given[i].shape()), to_string(value.shape()));
    }
    if (is_complex(given[i]) && !is_complex(value)) {
      fail<TypeError>("{}: {} {} is {}, but its value is {}", operation, what, i,
                      name(given[i].dtype()), name(value.dtype()));
    }
    check_same_device(operation, value.device(), given[i].device());
    given[i] = astype(given[i], value.dtype());
  }
  return given;
}

}  // namespace tilery::ops

tilery::JvpResult tilery::jvp(const TensorFunction& f, const std::vector<Tensor>& primals,
                              const std::vector<Tensor>& tangents) {
  return detail::jvp(f, primals, tangents, [] { return 0; });
}

tilery::JvpResult tilery::detail::jvp(const TensorFunction& f, const std::vector<Tensor>& primals,
                                      const std::vector<Tensor>& tangents,
                                      const Auxiliary& auxiliary) {
  ops::check_primals("jvp", primals);
  const ops::Tensors given = ops::checked_like("jvp", "tangent", tangents, primals);
  ops::Trace trace(f, primals);
  const std::size_t count = trace.results.size() - auxiliary();
  const ops::Tangents found = push_forward(trace, ops::as_tangents(given), count);
  const ops::Tensors values = trace.primal(trace.results);
  JvpResult result{values, trace.closed(ops::fitted_or_zeros(found, ops::first(count, values)))};
  trace.check(joined(result.values, result.tangents));
  return result;
}
