#include "ops/kinks/facts.h"

#include <algorithm>
#include <set>

#include "graph/key.h"
#include "ops/elementwise/derivatives.h"
#include "ops/transforms/annotations.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

using graph::Definition;
using graph::NodePtr;

/// Each step may start a comparison, so this keeps the time for a long chain linear.
constexpr std::size_t max_compared_nodes = 256;

bool are_alike(const Definition& a, const Definition& b) {
  const auto constant = [](auto& x) { return x.template as<graph::Constant>(); };
  if (constant(a) && constant(b)) return constant(a)->bits == constant(b)->bits;
  if (annotation_in(a) && annotation_in(b)) return name_of(a) == name_of(b);
  return !a.inputs.empty() && graph::are_alike(a.operation, b.operation);
}

}  // namespace

std::string_view name_of(const Definition& definition) {
  if (const auto* own = definition.as<graph::Elementwise>()) return own->function->name;
  if (const auto* own = definition.as<graph::Reduce>()) return own->reducer->name;
  if (definition.as<graph::View>()) return "view";
  if (definition.as<graph::Result>()) return name_of(*definition.inputs[0]->definition());
  return annotation_in(definition) != nullptr ? annotation_in(definition)->name() : "";
}

Sign sign_of_constant(const graph::Node& node) {
  const graph::DefinitionPtr definition = node.definition();
  const auto* constant = definition->as<graph::Constant>();
  if (constant == nullptr || kind_of(node.dtype) != Kind::real) return Sign::any;
  const std::uint64_t bits = constant->bits[0];
  if (bits >> (8 * itemsize(node.dtype) - 1) != 0) return Sign::any;
  return bits == 0 ? Sign::flat_at_zero : Sign::positive;
}

Sign sign_of(const Step& step, std::span<const Sign> operands) {
  const std::string_view name = name_of(*step.definition);
  if (name == "var") return Sign::flat_at_zero;
  if (kind_of(step.node->dtype) != Kind::real) return Sign::any;
  const graph::Nodes& inputs = step.definition->inputs;
  const auto [least, most] = std::ranges::minmax(operands);
  // The root of a product of squares may be smooth, so it is no norm.
  if (is_among(name, {"square", "multiply"}) && least == Sign::flat_at_zero && most == least)
    return Sign::any;
  if (is_among(name, {"square", "exp"})) return Sign::flat_at_zero;
  if (name == "multiply" && inputs[0] == inputs[1]) return Sign::flat_at_zero;
  if (name == "maximum" && most == Sign::positive) return most;
  if (name == "add" && least != Sign::any) return most;
  const bool keeps = is_among(name, {"view", "multiply", "divide", "scale", "sum", "mean"});
  return keeps || is_cast(name) ? least : Sign::any;
}

std::optional<std::size_t> passed_on(const Step& step, std::span<const Sign> operands) {
  const std::string_view name = name_of(*step.definition);
  const graph::Nodes& inputs = step.definition->inputs;
  if (name != "abs" && name != "maximum") return std::nullopt;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_guard = name == "abs" || is_zero(*inputs[1 - i]);
    if (is_guard && operands[i] != Sign::any && inputs[i]->shape == step.node->shape) return i;
  }
  return std::nullopt;
}

bool are_twins(const Tensor& x, const Tensor& y) {
  std::set<std::pair<NodePtr, NodePtr>> seen;
  std::vector<std::pair<Tensor, Tensor>> stored;
  const std::function<bool(const NodePtr&, const NodePtr&)> match = [&](auto& u, auto& v) {
    if (u == v || !seen.emplace(u, v).second) return true;
    const graph::DefinitionPtr a = u->definition();
    const graph::DefinitionPtr b = v->definition();
    if (seen.size() > max_compared_nodes || u->shape != v->shape || u->dtype != v->dtype)
      return false;
    if (a->as<graph::Stored>() && b->as<graph::Stored>()) {
      stored.emplace_back(graph::Handle::wrap(u), graph::Handle::wrap(v));
      return true;
    }
    return are_alike(*a, *b) && std::ranges::equal(a->inputs, b->inputs, match);
  };
  // An array of another library is copied at each use.
  const auto are_equal = [](auto& pair) {
    return all(pair.first == pair.second).template item<bool>();
  };
  return match(graph::Handle::node(x), graph::Handle::node(y)) &&
         std::ranges::all_of(stored, are_equal);
}

}  // namespace tilery::ops
