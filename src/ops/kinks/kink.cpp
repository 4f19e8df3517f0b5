#include "ops/kinks/kink.h"

#include <algorithm>

#include "ops/build.h"
#include "ops/complex.h"
#include "ops/kinks/facts.h"
#include "ops/transforms/lists.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

using graph::Handle;

constexpr std::string_view mended = "a mended kink";

/// Of the distance of two operands, or the magnitude of one. Equal ones are spelled alike.
Tensors squared_gap(Tensors x) {
  if (x.size() > 1 && is_zero(*Handle::node(x[0]))) std::swap(x[0], x[1]);
  if (x.size() > 1 && !is_zero(*Handle::node(x[1]))) return {square(x[0] - x[1])};
  const graph::DefinitionPtr own = Handle::node(x[0])->definition();
  return {squared_magnitude(name_of(*own) == "negative" ? Handle::wrap(own->inputs[0]) : x[0])};
}

}  // namespace

std::optional<Kink> kink_of(const graph::Definition& definition) {
  const auto is_mended = [](const auto& x) { return name_of(*x->definition()) == mended; };
  if (std::ranges::any_of(definition.inputs, is_mended)) return std::nullopt;
  const std::string_view name = name_of(definition);
  if (name == "sqrt") return Kink{[](const Tensors& x) { return Tensors{x.back()}; }, 1, true};
  if (name == "abs") return Kink{squared_gap};
  if (name == "maximum") return Kink{squared_gap, 0.5};
  if (name == "minimum") return Kink{squared_gap, -0.5};
  if (name == "hypot") {
    return Kink{[](const Tensors& x) { return Tensors{square(x[0]) + square(x[1])}; }};
  }
  const Annotation* annotation = annotation_in(definition);
  const TensorFunction square = annotation != nullptr ? annotation->form().square : nullptr;
  if (!square) return std::nullopt;
  return Kink{[square](const Tensors& x) { return square(after(1, x)); }};
}

Tensor marked_as_mended(const Tensor& operand) { return with_all_tangents(mended, {operand}); }

Tensor with_all_tangents(std::string_view name, const Tensors& terms, int order) {
  const auto value = [](const Tensors& fixed) { return first(1, fixed); };
  const auto rule = [order](Forward& call) {
    if (order > 1 && Differentiating::count() < order) call.results[0] = call.operands[0];
    Tangent total;
    for (const Tensor& x : present(call.tangents)) accumulate(total, x);
    return Tangents{total};
  };
  return with_rule(std::string(name), terms, value, rule, {.is_elementwise = true})[0];
}

Tensor as_square_of(const Tensor& x, const Tensor& product) {
  if (Mending::is_on() || !is_differentiated(x)) return product;
  const Mending mending;
  graph::DefinitionPtr root = Handle::node(x)->definition();
  if (root->as<graph::Result>()) root = root->inputs[0]->definition();
  const std::optional<Kink> kink = kink_of(*root);
  if (!kink || kink->is_tie()) return product;
  const Tensor square = kink->square(tensors_of(root->inputs))[0];
  return with_all_tangents("square", {stop_gradient(product), square});
}

}  // namespace tilery::ops
