#include "ops/kinks/facts.h"

#include <algorithm>

#include "ops/elementwise/derivatives.h"
#include "ops/transforms/annotations.h"
#include "tilery/operators.h"

namespace tilery::ops {

using graph::Definition;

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

Sign sign_of(const Step& step, const Jets& operands) {
  const std::string_view name = name_of(*step.definition);
  if (name == "var") return Sign::flat_at_zero;
  if (kind_of(step.node->dtype) != Kind::real) return Sign::any;
  const graph::Nodes& inputs = step.definition->inputs;
  if (is_among(name, {"square", "exp"}) || (name == "multiply" && inputs[0] == inputs[1]))
    return Sign::flat_at_zero;
  const auto [least, most] = std::ranges::minmax(fields_of(operands, &Jet::sign));
  if (name == "maximum" && most == Sign::positive) return most;
  if (name == "add" && least != Sign::any) return most;
  const bool keeps = is_among(name, {"view", "multiply", "divide", "scale", "sum", "mean"});
  return keeps || is_cast(name) ? least : Sign::any;
}

const Jet* passed_on(const Step& step, const Jets& operands) {
  const std::string_view name = name_of(*step.definition);
  const graph::Nodes& inputs = step.definition->inputs;
  if (name != "abs" && name != "maximum") return nullptr;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool has_bound = name == "abs" || sign_of_constant(*inputs[1 - i]) == Sign::flat_at_zero;
    if (has_bound && operands[i].sign != Sign::any && inputs[i]->shape == step.node->shape)
      return &operands[i];
  }
  return nullptr;
}

std::optional<Tensor> scale_among(const Jets& operands) {
  if (std::ranges::count(operands, true, &Jet::varies) != 1) return std::nullopt;
  return std::ranges::find_if(operands, &Jet::varies)->scale;
}

std::optional<Tensor> scale_of(std::string_view name, const Jets& operands) {
  if (is_cast(name) || is_among(name, {"view", "negative", "add", "subtract"}))
    return scale_among(operands);
  if (name != "multiply" && name != "divide") return std::nullopt;
  const bool is_second = name == "divide" || !operands[1].varies;
  const Jet& own = operands[is_second ? 0 : 1];
  const Jet& other = operands[is_second ? 1 : 0];
  if (other.varies || other.value.ndim() > 0) return std::nullopt;
  const Tensor factor = name == "divide" ? reciprocal(other.value) : other.value;
  return own.scale ? *own.scale * factor : factor;
}

}  // namespace tilery::ops
