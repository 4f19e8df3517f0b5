#include "ops/elementwise/squares.h"

#include "ops/build.h"
#include "ops/complex.h"
#include "ops/transforms/annotations.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

std::optional<Tensor> under_the_root(const Tensor& x) {
  const graph::DefinitionPtr definition = graph::Handle::node(x)->definition();
  const Tensors inputs = tensors_of(definition->inputs);
  if (const auto* view = definition->as<graph::View>()) {
    const std::optional<Tensor> whole = under_the_root(inputs[0]);
    return whole ? make_view(*whole, x.shape(), view->map) : whole;
  }
  const auto* elementwise = definition->as<graph::Elementwise>();
  if (elementwise == nullptr) return declared_square(*definition);
  const std::string_view name = elementwise->function->name;
  if (name == "sqrt") return inputs[0];
  if (name == "abs") return squared_magnitude(inputs[0]);
  if (name == "hypot") return square(inputs[0]) + square(inputs[1]);
  return std::nullopt;
}

}  // namespace

Tensor smoothed(const Tensor& square, const Tensor& x) {
  const std::optional<Tensor> smooth = is_differentiated(x) ? under_the_root(x) : std::nullopt;
  if (!smooth || !is_differentiated(*smooth)) return square;
  const auto value = [&](const Tensors& /*fixed*/) { return Tensors{stop_gradient(square)}; };
  return with_rule("square", {*smooth}, value,
                   [](const Forward& call) { return call.tangents; })[0];
}

Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x) ? square(real(x)) + square(imag(x)) : square(x);
}

}  // namespace tilery::ops
