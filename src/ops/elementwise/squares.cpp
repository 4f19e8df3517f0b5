#include "ops/elementwise/squares.h"

#include <algorithm>
#include <set>

#include "graph/key.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/elementwise/derivatives.h"
#include "ops/transforms/annotations.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

// Each product starts a search, so these keep the time to record a long chain linear.
constexpr int max_searched_factors = 32;
constexpr std::size_t max_compared_nodes = 256;
constexpr int max_nested_roots = 6;

/// Nothing unless `x` is a root, and else a way to make what lies under it.
std::function<Tensor()> under_the_root(const graph::Definition& x) {
  const auto* elementwise = x.as<graph::Elementwise>();
  if (elementwise == nullptr) return declared_square(x);
  const Tensors inputs = tensors_of(x.inputs);
  const std::string_view name = elementwise->function->name;
  if (name == "sqrt") return [=] { return inputs[0]; };
  if (name == "abs") return [=] { return squared_magnitude(inputs[0]); };
  if (name == "hypot") return [=] { return square(inputs[0]) + square(inputs[1]); };
  return {};
}

/// A tensor that is `root` times `factor`. Nothing is recorded until a part is asked for.
struct Multiple {
  std::function<Tensor()> root;
  std::function<Tensor()> square;
  /// Empty for 1.
  std::function<Tensor()> factor{};

  /// For a view or a cast, which applies to each part.
  void move(const std::function<Tensor(const Tensor&)>& moved) {
    for (auto* part : {&root, &square, &factor}) {
      if (*part) *part = [moved, old = *part] { return moved(old()); };
    }
  }
};

/// Each way in which `x` is a multiple of a root.
std::vector<Multiple> as_multiples(const Tensor& x, int& budget) {
  if (--budget < 0 || !is_differentiated(x)) return {};
  const graph::DefinitionPtr definition = Handle::node(x)->definition();
  if (auto square = under_the_root(*definition)) return {{[x] { return x; }, std::move(square)}};
  const auto* elementwise = definition->as<graph::Elementwise>();
  const std::string name = elementwise != nullptr ? elementwise->function->name : "";
  const bool is_move = definition->as<graph::View>() != nullptr || is_cast(name);
  if (!is_move && name != "multiply" && name != "divide" && name != "negative") return {};
  const Tensors inputs = tensors_of(definition->inputs);
  std::vector<Multiple> all;
  for (std::size_t i = 0; i < (name == "multiply" ? 2 : 1); ++i) {
    const auto with_input = [=](const Tensor& y) {
      Tensors operands = inputs;
      operands[i] = broadcast_to(y, inputs[i].shape());
      return make_operation(x.shape(), x.dtype(), definition->operation, operands);
    };
    for (Multiple& found : as_multiples(inputs[i], budget)) {
      if (is_move) {
        found.move(with_input);
      } else {
        found.factor = [=, old = found.factor] {
          return with_input(old ? old() : ones({}, {x.dtype(), x.device()}));
        };
      }
      all.push_back(std::move(found));
    }
  }
  return all;
}

std::vector<Multiple> as_multiples(const Tensor& x) {
  int budget = max_searched_factors;
  return as_multiples(x, budget);
}

bool are_alike(const graph::Definition& a, const graph::Definition& b) {
  const auto constant = [](auto& x) { return x.template as<graph::Constant>(); };
  if (constant(a) && constant(b)) return constant(a)->bits == constant(b)->bits;
  if (annotation_in(a) && annotation_in(b))
    return annotation_in(a)->name() == annotation_in(b)->name();
  return !a.inputs.empty() && graph::are_alike(a.operation, b.operation);
}

/// Whether they are computed in the same way from the same tensors.
bool are_twins(const Tensor& x, const Tensor& y) {
  std::set<std::pair<NodePtr, NodePtr>> seen;
  const std::function<bool(const NodePtr&, const NodePtr&)> match = [&](auto& u, auto& v) {
    if (u == v || !seen.emplace(u, v).second) return true;
    const graph::DefinitionPtr a = u->definition();
    const graph::DefinitionPtr b = v->definition();
    return seen.size() <= max_compared_nodes && u->shape == v->shape && u->dtype == v->dtype &&
           are_alike(*a, *b) && std::ranges::equal(a->inputs, b->inputs, match);
  };
  return match(Handle::node(x), Handle::node(y));
}

/// Counts the squares that are being smoothed, since what lies under a root has squares too.
class Nesting : Immovable {
 public:
  Nesting() { ++depth_; }
  ~Nesting() { --depth_; }

  bool is_too_deep() const { return own_ >= max_nested_roots; }

 private:
  static inline constinit thread_local int depth_ = 0;

  int own_ = depth_;
};

/// `product`, with the derivatives of `square`, which it equals.
Tensor smooth_everywhere(const Tensor& product, const Tensor& square) {
  const auto value = [&](const Tensors& /*fixed*/) { return Tensors{stop_gradient(product)}; };
  const auto rule = [](const Forward& call) { return call.tangents; };
  return with_rule("square", {square}, value, rule)[0];
}

/// Elsewhere the product may be in range though the square or the factors are not.
Tensor smooth_at_zero(const Tensor& product, const Multiple& x, const Multiple& y) {
  const auto factor_of = [&](const Multiple& each) {
    return each.factor ? each.factor() : ones({}, {product.dtype(), product.device()});
  };
  const Tensor factor = factor_of(x) * factor_of(y);
  return where((x.root() == 0) & isfinite(factor), x.square() * factor, product);
}

}  // namespace

Tensor smoothed(const Tensor& product, const Tensor& x, const Tensor& y) {
  const Nesting nesting;
  if (nesting.is_too_deep()) return product;
  const std::vector<Multiple> others = as_multiples(y);
  for (const Multiple& one : others.empty() ? others : as_multiples(x)) {
    if (!one.factor && Handle::node(x) == Handle::node(y))
      return smooth_everywhere(product, one.square());
    const Tensor root = one.root();
    for (const Multiple& other : others) {
      if (are_twins(root, other.root())) return smooth_at_zero(product, one, other);
    }
  }
  return product;
}

Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x) ? square(real(x)) + square(imag(x)) : square(x);
}

}  // namespace tilery::ops
