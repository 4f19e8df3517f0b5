#include "ops/transforms/recording.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/fail.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"

namespace tilery {
namespace ops {
namespace {

using Flags = Recording::Flags;
using graph::Handle;
using graph::NodePtr;
using NodeSet = std::unordered_set<NodePtr>;

/// A reduction that is so much smaller than its input is saved.
constexpr std::int64_t min_saved_shrinkage = 8;

NodeSet set_of(const Tensors& tensors) {
  NodeSet nodes;
  for (const Tensor& x : tensors) nodes.insert(Handle::node(x));
  return nodes;
}

Flags flags_in(const NodeSet& nodes, const Tensors& tensors) {
  Flags flags;
  for (const Tensor& x : tensors) flags.push_back(nodes.contains(Handle::node(x)));
  return flags;
}

/// The operation behind it, if its value is better stored than computed again. Else null.
NodePtr costly_work_of(const NodePtr& node) {
  const graph::DefinitionPtr definition = node->definition();
  if (definition->as<graph::Result>() != nullptr) {
    // What fuses and has one result is a small product, or costs as little.
    const graph::DefinitionPtr call = definition->inputs[0]->definition();
    const bool is_cheap = definition->is_item_program && !call->as<graph::Call>()->results;
    return is_cheap ? nullptr : definition->inputs[0];
  }
  const bool shrinks = definition->as<graph::Reduce>() != nullptr &&
                       definition->inputs[0]->size / min_saved_shrinkage >= node->size;
  return shrinks || definition->as<graph::Materialize>() != nullptr ? node : nullptr;
}

/// The costly values that `gradients` read, and that `values` compute anyway.
Tensors saved_for(const Tensors& gradients, const Tensors& values) {
  NodeSet computed;
  for (const Step& step : traced_since(0, values)) computed.insert(step.node);
  Tensors saved;
  traced_since(0, gradients, [&](const NodePtr& node) {
    const bool is_saved = computed.contains(costly_work_of(node));
    if (is_saved) saved.push_back(Handle::wrap(node));
    return is_saved;
  });
  return saved;
}

/// A function and its adjoint, on tensors without values.
struct Adjoint {
  Adjoint(const Recording::State& function, const Flags& varies)
      : operands(function.operands), varies(varies) {
    CapturedChecks scope;
    const auto of_some = [&](const Tensors& some) {
      return function(replaced(varies, operands, some));
    };
    pulled = vjp(of_some, chosen(varies, operands));
    checks = std::move(scope.checks);
  }

  Recording::State backward(const Tensors& saved, const Flags& wanted, const Flags& given) const {
    const CapturedChecks scope;
    const Tensors cotangents = parameters_like(chosen(given, pulled.values));
    const Tensors all = fitted_or_zeros(spread(given, cotangents), pulled.values);
    return {joined(operands, saved, cotangents),
            chosen(chosen(varies, wanted), pulled.pullback(all)), scope.checks};
  }

  Tensors operands;
  Flags varies;
  VjpResult pulled;
  std::vector<Check> checks;
};

Recording recording_of(Recording::State state) {
  return Recording(std::make_shared<const Recording::State>(std::move(state)));
}

}  // namespace
}  // namespace ops

ops::Tensors Recording::State::operator()(const ops::Tensors& values) const {
  ops::Substitution substitution(0, operands, values);
  ops::Tensors found = substitution(results);
  for (const auto& [failed, witness, raise] : checks) {
    const ops::Tensors report = substitution({failed, witness});
    ops::check(report[0], report[1], raise, found);
  }
  return found;
}

std::vector<Tensor> Recording::operator()(const std::vector<Tensor>& operands) const {
  const ops::Tensors& own = state_->operands;
  if (operands.size() != own.size()) {
    fail<TypeError>("a recording of {} operands has got {}", own.size(), operands.size());
  }
  ops::Tensors values;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (operands[i].shape() != own[i].shape() || operands[i].dtype() != own[i].dtype()) {
      fail<TypeError>("a tensor that was {} of shape {} when it was used is now {} of shape {}",
                      name(own[i].dtype()), to_string(own[i].shape()), name(operands[i].dtype()),
                      to_string(operands[i].shape()));
    }
    values.push_back(operands[i].to(own[i].device()));
  }
  const ops::Differentiating none(0);
  return (*state_)(values);
}

Recording::Flags Recording::results_of(const Flags& operands) const {
  ops::NodeSet reached = ops::set_of(ops::chosen(operands, state_->operands));
  const auto is_reached = [&](const graph::NodePtr& node) { return reached.contains(node); };
  for (const auto& [node, definition] : ops::traced_since(0, state_->results)) {
    if (ops::passes_tangents(*node, *definition) &&
        std::ranges::any_of(definition->inputs, is_reached)) {
      reached.insert(node);
    }
  }
  return ops::flags_in(reached, state_->results);
}

Recording::Flags Recording::operands_of(const Flags& results) const {
  const ops::Tensors roots = ops::chosen(results, state_->results);
  ops::NodeSet reached = ops::set_of(roots);
  const std::vector<ops::Step> steps = ops::traced_since(0, roots);
  for (const auto& [node, definition] : steps | std::views::reverse) {
    if (reached.contains(node) && ops::passes_tangents(*node, *definition)) {
      reached.insert(definition->inputs.begin(), definition->inputs.end());
    }
  }
  return ops::flags_in(reached, state_->operands);
}

Recording Recording::pullback(const Flags& wanted, const Flags& given) const {
  const ops::Differentiating again;
  return ops::recording_of(ops::Adjoint(*state_, wanted).backward({}, wanted, given));
}

Recording::Split Recording::split(const Flags& varies) const {
  const ops::Differentiating once(0);
  const auto adjoint = std::make_shared<const ops::Adjoint>(*state_, varies);
  const ops::Tensors& values = adjoint->pulled.values;
  const Flags all = results_of(varies);
  Flags reached = operands_of(all);
  for (std::size_t i = 0; i < varies.size(); ++i) reached[i] = reached[i] && varies[i];
  // What is saved depends on no cotangent, so the usual backward can be made first.
  State usual = adjoint->backward({}, reached, all);
  const ops::Tensors saved = ops::saved_for(usual.results, values);
  usual.operands.insert(usual.operands.begin() + std::ssize(varies), saved.begin(), saved.end());
  const auto backward = [=, usual = ops::recording_of(std::move(usual))](const Flags& wanted,
                                                                         const Flags& given) {
    if (wanted == reached && given == all) return usual;
    const ops::Differentiating never(0);
    return ops::recording_of(adjoint->backward(saved, wanted, given));
  };
  return {ops::recording_of({state_->operands, joined(values, saved), adjoint->checks}), backward};
}

}  // namespace tilery
