#include "ops/transforms/linearity.h"

#include <algorithm>
#include <unordered_set>

#include "ops/build.h"
#include "ops/checks.h"
#include "ops/elementwise/derivatives.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

bool is_one_of(const graph::Definition& definition, std::initializer_list<std::string_view> names) {
  const auto* elementwise = definition.as<graph::Elementwise>();
  return elementwise != nullptr && is_among(elementwise->function->name, names);
}

/// The operands that reach the result as they are, so that one which is fixed must be 0.
std::vector<NodePtr> terms_of(const graph::Definition& definition) {
  const graph::Nodes& inputs = definition.inputs;
  if (is_one_of(definition, {"where"})) return {inputs[1], inputs[2]};
  if (is_one_of(definition, {"fma"})) return {inputs[2]};
  const bool joins = definition.as<graph::Concat>() || definition.as<graph::Update>();
  if (!joins && !is_one_of(definition, {"add", "subtract", "complex"})) return {};
  return {inputs.begin(), inputs.end()};
}

bool is_surely_zero(const NodePtr& node) {
  const graph::DefinitionPtr definition = node->definition();
  if (const auto* constant = definition->as<graph::Constant>()) {
    return node->size == 0 || constant->bits == ElementBits{};
  }
  if (!definition->is_traced) {
    return !any((Handle::wrap(node) != 0) & isfinite(Handle::wrap(node))).item<bool>();
  }
  const graph::Nodes& inputs = definition->inputs;
  if (is_one_of(*definition, {"multiply", "chain"})) {
    return std::ranges::any_of(inputs, is_surely_zero);
  }
  const auto* elementwise = definition->as<graph::Elementwise>();
  if (definition->as<graph::View>() || is_one_of(*definition, {"negative", "divide"}) ||
      (elementwise != nullptr && is_cast(elementwise->function->name))) {
    return is_surely_zero(inputs[0]);
  }
  if (is_one_of(*definition, {"fma"})) return std::ranges::all_of(inputs, is_surely_zero);
  const std::vector<NodePtr> terms = terms_of(*definition);
  return !terms.empty() && std::ranges::all_of(terms, is_surely_zero);
}

class Linearity {
 public:
  explicit Linearity(const Tensors& parameters) {
    for (const Tensor& x : parameters) linear_.insert(Handle::node(x));
  }

  /// Whether each step to `results` that came after `serial` is linear, or else fixed.
  bool follows(std::uint64_t serial, const Tensors& results) {
    return std::ranges::all_of(traced_since(serial, results),
                               [&](const Step& step) { return follows(step); });
  }

  bool are_linear(std::span<const NodePtr> nodes) const {
    return std::ranges::all_of(nodes, [&](auto& x) { return varies(x) || is_surely_zero(x); });
  }

 private:
  bool varies(const NodePtr& node) const { return linear_.contains(node); }

  bool follows(const Step& step) {
    const graph::Definition& definition = *step.definition;
    const graph::Nodes& inputs = definition.inputs;
    if (std::ranges::none_of(inputs, [&](auto& x) { return varies(x); }) ||
        is_one_of(definition, {"isfinite", "isinf", "isnan"})) {
      return true;
    }
    if (const auto* result = definition.as<graph::Result>()) {
      const auto own = results_.find(inputs[0]);
      if (own == results_.end() || own->second[result->number]) linear_.insert(step.node);
      return true;
    }
    linear_.insert(step.node);
    if (const graph::Control* control = graph::control_in(definition.operation)) {
      const auto* loop = dynamic_cast<const graph::Loop*>(control);
      return !varies(inputs[0]) && (loop ? follows(step, *loop) : follows_branches(step, *control));
    }
    return is_one_of(definition, {"nan_to_num"}) ||
           (are_linear(terms_of(definition)) && has_fixed_slope(step));
  }

  /// Takes steps until no more of the state varies.
  bool follows(const Step& step, const graph::Loop& loop) {
    Tensors operands = tensors_of(step.definition->inputs);
    std::vector<bool>& flags = results_[step.node] = std::vector(loop.state_count(), false);
    for (bool has_spread = true; std::exchange(has_spread, false);) {
      const std::uint64_t start = graph::latest_serial();
      const Tensors next = call_body(loop.step(), operands);
      if (!follows(start, next)) return false;
      if (loop.condition() && !follows(start, call_body(*loop.condition(), operands))) return false;
      for (std::size_t i = 0; i < next.size(); ++i) {
        Tensor& state = operands[graph::Loop::first_state + i];
        const bool has_varied = varies(Handle::node(state));
        flags[i] = has_varied || varies(Handle::node(next[i]));
        if (!flags[i]) continue;
        if (!are_linear(std::array{Handle::node(state), Handle::node(next[i])})) return false;
        if (!has_varied) state = next[i];
        has_spread |= !has_varied;
      }
    }
    return true;
  }

  bool follows_branches(const Step& step, const graph::Control& cond) {
    const std::uint64_t start = graph::latest_serial();
    const Tensors operands = tensors_of(step.definition->inputs);
    const Tensors one = call_body(cond.bodies[0], operands);
    const Tensors other = call_body(cond.bodies[1], operands);
    if (!follows(start, joined(one, other))) return false;
    std::vector<bool>& flags = results_[step.node];
    for (std::size_t i = 0; i < one.size(); ++i) {
      const std::array pair{Handle::node(one[i]), Handle::node(other[i])};
      flags.push_back(varies(pair[0]) || varies(pair[1]));
      if (flags.back() && !are_linear(pair)) return false;
    }
    return true;
  }

  /// Whether it has a derivative, which does not read what varies.
  bool has_fixed_slope(const Step& step) const {
    const graph::Definition& definition = *step.definition;
    const auto* own = definition.as<graph::Call>();
    // Its steps are the user's own.
    if (own != nullptr && own->op->runs_users_code()) return true;
    const std::uint64_t start = graph::latest_serial();
    Forward call{tensors_of(definition.inputs), {}, {}};
    for (const NodePtr& x : definition.inputs) {
      call.tangents.push_back(varies(x) ? Tangent(parameters_like({Handle::wrap(x)})[0])
                                        : std::nullopt);
    }
    const Linearizing none(false);
    const Tensors slopes = present(push_forward(operation_of(step), call));
    return !slopes.empty() && std::ranges::none_of(traced_since(start, slopes), [&](auto& each) {
      return std::ranges::any_of(each.definition->inputs, [&](auto& x) { return varies(x); });
    });
  }

  std::unordered_set<NodePtr> linear_;
  /// For a loop or a branch, which of its results vary.
  std::unordered_map<NodePtr, std::vector<bool>> results_;
};

}  // namespace

bool is_linear_in(const Tensors& parameters, const Tensors& results) {
  std::uint64_t start = 0;
  for (const Tensor& x : parameters) start = std::max(start, Handle::node(x)->serial);
  // What an annotation stands for has the same values.
  const Differentiating none(0);
  const Tensors plain = Substitution(start, {}, {})(results);
  Linearity linearity(parameters);
  return linearity.follows(start, plain) && linearity.are_linear(nodes_of(plain));
}

}  // namespace tilery::ops
