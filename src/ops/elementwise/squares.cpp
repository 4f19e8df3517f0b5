#include "ops/elementwise/squares.h"

#include <algorithm>

#include "graph/key.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/transforms/annotations.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

/// How many operations a search looks through, so that long chains record in linear time.
constexpr int reach = 4;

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

/// A root that is a factor of some product.
struct Root {
  Tensor value;
  Tensor square;
  /// Multiplies by the other factors.
  std::function<Tensor(const Tensor&)> scale = std::identity();
};

std::vector<Root> roots_in(const Tensor& x, int depth = reach) {
  if (depth == 0 || !is_differentiated(x)) return {};
  if (const std::optional<Tensor> square = under_the_root(x)) return {{x, *square}};
  const graph::DefinitionPtr definition = graph::Handle::node(x)->definition();
  const auto* elementwise = definition->as<graph::Elementwise>();
  if (elementwise == nullptr) return {};
  const scalar::Function* function = elementwise->function;
  const std::string_view name = function->name;
  const std::size_t factors = name == "multiply" ? 2 : name == "divide" || name == "negative";
  const Tensors inputs = tensors_of(definition->inputs);
  std::vector<Root> roots;
  for (std::size_t i = 0; i < factors; ++i) {
    for (Root& root : roots_in(inputs[i], depth - 1)) {
      root.scale = [=, inner = root.scale](const Tensor& y) {
        Tensors operands = inputs;
        operands[i] = inner(y);
        return make_elementwise(name, *function, operands);
      };
      roots.push_back(std::move(root));
    }
  }
  return roots;
}

/// Whether they are computed in the same way from the same tensors.
bool are_twins(const graph::NodePtr& x, const graph::NodePtr& y, int depth = reach) {
  if (x == y) return true;
  const graph::DefinitionPtr a = x->definition();
  const graph::DefinitionPtr b = y->definition();
  return depth > 0 && !a->inputs.empty() && x->shape == y->shape && x->dtype == y->dtype &&
         graph::are_alike(a->operation, b->operation) &&
         std::ranges::equal(a->inputs, b->inputs,
                            [&](auto& u, auto& v) { return are_twins(u, v, depth - 1); });
}

}  // namespace

Tensor smoothed(const Tensor& product, const Tensor& x, const Tensor& y) {
  using graph::Handle;
  if (!is_differentiated(x) || !is_differentiated(y)) return product;
  const std::vector<Root> others = roots_in(y);
  for (const Root& root : others.empty() ? others : roots_in(x)) {
    const auto twin = std::ranges::find_if(others, [&](const Root& other) {
      return Handle::node(root.value) == Handle::node(other.value) ||
             are_twins(Handle::node(root.square), Handle::node(other.square));
    });
    if (twin == others.end() || !is_differentiated(root.square)) continue;
    // Other factors may keep the product in range where the square is not.
    if (Handle::node(root.value) != Handle::node(x) || Handle::node(x) != Handle::node(y))
      return where(root.value == 0, twin->scale(root.scale(root.square)), product);
    const auto value = [&](const Tensors& /*fixed*/) { return Tensors{stop_gradient(product)}; };
    return with_rule("square", {root.square}, value,
                     [](const Forward& call) { return call.tangents; })[0];
  }
  return product;
}

Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x) ? square(real(x)) + square(imag(x)) : square(x);
}

}  // namespace tilery::ops
