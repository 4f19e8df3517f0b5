#include "ops/kinks/expansion.h"

#include <algorithm>

#include "ops/elementwise/derivatives.h"
#include "ops/kinks/facts.h"
#include "ops/kinks/kink.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

/// Rates whose sum is within so many roundings of 0 have cancelled.
constexpr double cancelling_roundings = 16;

template <class Field>
Tangents fields_of(const Expansions& all, Field Expansion::* field) {
  Tangents found;
  for (const std::optional<Expansion>& x : all)
    found.push_back(x ? Tangent((*x).*field) : Tangent());
  return found;
}

/// The first that is not of ties, if there is one.
Expansion leader_of(const Expansions& all) {
  const auto rank = [](auto& x) { return x ? (x->is_of_ties ? 1 : 0) : 2; };
  return std::ranges::min(all, {}, rank).value();
}

/// `function`, whose derivative is a constant. A term needs no more of its factor up to third
/// derivatives, where the rest would cost several times as much.
Tensors to_first_order(const TensorFunction& function, const Tensors& operands) {
  const auto rule = [function](Forward call) {
    const Mending mending;
    std::ranges::transform(call.operands, call.operands.begin(), stop_gradient);
    return push_forward(function, call);
  };
  return with_rule("an expansion", operands, function, rule, {.is_elementwise = true});
}

/// At a tie, the rates tell which operand wins once the root has left 0.
Tensor first_wins(std::string_view name, const Tensors& values, const Tangents& rates) {
  const Tensors all = fitted_or_zeros(rates, values);
  const Tensor is_more = where(values[0] == values[1], all[0] > all[1], values[0] > values[1]);
  return name == "maximum" ? is_more : ~is_more;
}

}  // namespace

Effect effect_of(const Step& step, const Expansions& operands) {
  if (std::ranges::any_of(operands, [](auto& x) { return x && !x->is_multiple; }))
    return Effect::other;
  const std::string_view name = name_of(*step.definition);
  const bool has_both = operands.front() && operands.back();
  if (is_among(name, {"multiply", "chain"})) return has_both ? Effect::even : Effect::multiple;
  if (is_among(name, {"square", "cos", "cosh"})) return Effect::even;
  const bool is_odd = is_among(
      name, {"negative", "sin", "tan", "sinh", "tanh", "asin", "atan", "asinh", "atanh", "erf"});
  const bool is_multiple = is_odd || is_cast(name) || (name == "add" && has_both) ||
                           (name == "divide" && !operands.back());
  return is_multiple ? Effect::multiple : Effect::other;
}

std::optional<Expansion> expanded(const Step& step, const Tensors& values,
                                  const Expansions& operands) {
  const Tangents rates = fields_of(operands, &Expansion::rate);
  const Tangents curves = fields_of(operands, &Expansion::curve);
  const std::vector<bool> has_rate = presence(rates);
  const std::size_t count = values.size();
  const std::string_view name = name_of(*step.definition);
  // From the operands, their rates and their curves: the result's rate, and its curve if any.
  const auto expand = [=, operation = operation_of(step), has_curve = presence(curves),
                       is_tie = is_among(name, {"maximum", "minimum"}),
                       name = std::string(name)](const Tensors& all) {
    const Tensors at = first(count + std::ranges::count(has_rate, true), all);
    const Tangents own = spread(has_rate, after(count, at));
    const auto choice = [&](const Tensors& x) {
      return Tensors{where(first_wins(name, first(count, at), own), x[0], x[1])};
    };
    const auto rate_at = [&](const Tensors& x) {
      Forward call{first(count, x), {}, spread(has_rate, after(count, x))};
      return present(push_forward(is_tie ? TensorFunction(choice) : operation, call));
    };
    Forward call{at, {}, joined(own, chosen(has_rate, spread(has_curve, after(at.size(), all))))};
    const Tensors curve = present(push_forward(rate_at, call));
    if (present(own).size() > 1 && !call.results.empty()) {
      Tensors alone = at;
      alone.back() = zeros_like(at.back());
      const Tensor rounding = abs(rate_at(alone)[0]) * finfo(call.results[0].dtype()).eps;
      Tensor& rate = call.results[0];
      rate = where(abs(rate) < rounding * cancelling_roundings, 0, rate);
    }
    return joined(call.results, curve);
  };
  const Effect effect = effect_of(step, operands);
  const Tensors all = joined(values, present(rates), present(curves));
  const Tensors found = effect == Effect::other ? to_first_order(expand, all) : expand(all);
  if (found.empty()) return std::nullopt;
  Expansion result = leader_of(operands);
  result.rate = found[0];
  result.is_multiple = effect == Effect::multiple;
  result.curve = found.size() > 1 && !result.is_multiple ? Tangent(found[1]) : std::nullopt;
  return result;
}

Expansion moved(const Step& step, const Tensors& values, const Expansions& operands) {
  const auto move = [&](auto field) {
    Tensors all = fitted_or_zeros(fields_of(operands, field), values);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!has_tangents(values[i].dtype())) all[i] = values[i];
    }
    return operation_of(step)(all)[0];
  };
  Expansion result = leader_of(operands);
  result.is_reached = move(&Expansion::is_reached) != 0;
  result.square = real(move(&Expansion::square));
  result.rate = move(&Expansion::rate);
  if (!present(fields_of(operands, &Expansion::curve)).empty())
    result.curve = move(&Expansion::curve);
  result.is_multiple = step.definition->as<graph::View>() && result.is_multiple;
  return result;
}

}  // namespace tilery::ops
