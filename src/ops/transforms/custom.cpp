// The rules that users attach to their functions. A rule serves one direction. Since it is linear,
// its own pullback, taken anywhere, serves the other.
#include "core/fail.h"
#include "ops/build.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/linearity.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/reverse.h"
#include "tilery/transforms.h"

namespace tilery {
namespace ops {
namespace {

enum class Direction : std::uint8_t { forward, backward };

std::vector<bool> floats_among(const Tensors& tensors) {
  std::vector<bool> flags;
  for (const Tensor& x : tensors) flags.push_back(has_tangents(x.dtype()));
  return flags;
}

[[noreturn]] void refuse_rule(bool is_forward) {
  fail<TypeError>(
      "{}: the rule is not linear in its {}, so it cannot serve {} mode; it may add them, and "
      "multiply or choose by what does not depend on them",
      is_forward ? "custom_jvp" : "custom_vjp", is_forward ? "tangents" : "cotangents",
      is_forward ? "reverse" : "forward");
}

Tangents ruled_tangents(const DerivativeRule& rule, Direction direction, const Forward& call) {
  const bool is_forward = direction == Direction::forward;
  const char* const name = is_forward ? "custom_jvp" : "custom_vjp";
  const std::vector<bool> varies = presence(call.tangents);
  const auto applied = [=](const Tensors& fixed, const Tangents& given) {
    const Tensors operands = first(varies.size(), fixed);
    const Tensors results = after(varies.size(), fixed);
    return checked_like(
        name, is_forward ? "tangent" : "cotangent",
        rule(operands, results, fitted_or_zeros(given, is_forward ? operands : results)),
        is_forward ? results : operands);
  };
  const auto turned = [=](const Tensors& fixed, const Tangents& given) {
    const Tensors like = (is_forward ? first<Tensor> : after<Tensor>)(varies.size(), fixed);
    const Tensors zeros = fitted_or_zeros({}, like);
    const std::vector<bool> wanted = floats_among(like);
    const auto linear = [&](const Tensors& all) {
      Tensors found = applied(fixed, as_tangents(all));
      if (!is_linear_in(chosen(wanted, all), chosen(presence(given), found)))
        refuse_rule(is_forward);
      return found;
    };
    return replaced(wanted, zeros, pull_back(linear, zeros, wanted, given));
  };
  LinearMap map{name, graph::types_of(nodes_of(call.results)), {}, {}};
  map.forward = [=](const Tensors& fixed, const Tensors& some) {
    return is_forward ? applied(fixed, spread(varies, some)) : turned(fixed, spread(varies, some));
  };
  map.transposed = [=](const Tensors& fixed, const Tangents& given) {
    return chosen(varies, is_forward ? turned(fixed, given) : applied(fixed, given));
  };
  return as_tangents(
      apply_linear(std::move(map), joined(call.operands, call.results), present(call.tangents)));
}

TensorFunction with_users_rule(TensorFunction f, DerivativeRule rule, Direction direction) {
  return [f = std::move(f), rule = std::move(rule), direction](const Tensors& operands) {
    const Differentiating perhaps(possible_derivatives());
    return with_rule("a custom rule", operands, f,
                     [=](const Forward& call) { return ruled_tangents(rule, direction, call); });
  };
}

}  // namespace
}  // namespace ops

TensorFunction custom_jvp(TensorFunction f, DerivativeRule rule) {
  return ops::with_users_rule(std::move(f), std::move(rule), ops::Direction::forward);
}

TensorFunction custom_vjp(TensorFunction f, DerivativeRule rule) {
  return ops::with_users_rule(std::move(f), std::move(rule), ops::Direction::backward);
}

}  // namespace tilery
