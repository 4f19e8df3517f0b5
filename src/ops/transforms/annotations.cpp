#include "ops/transforms/annotations.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/control.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/transforms/batching.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/transforms.h"

namespace tilery::ops {
namespace {

class StopGradient final : public Annotation {
 public:
  std::string_view name() const override { return "stop_gradient"; }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {operands[0]};
  }
  Tensors expanded(const Tensors& operands) const override { return operands; }
  Form form() const override { return {.is_elementwise = true}; }

  Tangents tangents(Forward& /*call*/) const override { return {std::nullopt}; }
  Tensors batched(const Batch& call) const override { return (*this)(call.operands); }
};

/// For a tangent that has come through steps which hold `operands` fixed.
Tensor without_mixed_derivative(const Tensor& tangent, const Tensors& operands) {
  if (std::ranges::none_of(operands, is_differentiated)) return tangent;
  const auto one = [&](const Tensors& /*fixed*/) {
    return Tensors{ones({}, {tangent.dtype(), tangent.device()})};
  };
  const auto refuse = [](Forward& /*call*/) -> Tangents {
    fail<TypeError>(
        "a function with a rule has no second derivative by an argument and a value that it closes "
        "over; pass that value as an argument too");
  };
  return tangent * with_rule("a custom rule", operands, one, refuse)[0];
}

/// Takes a function's results and then its operands, and gives those results.
class OwnRule final : public Annotation {
 public:
  OwnRule(std::string name, std::size_t result_count, Rule rule, Form form)
      : name_(std::move(name)),
        count_(result_count),
        rule_(std::move(rule)),
        form_(std::move(form)) {}

  std::string_view name() const override { return name_; }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {operands.begin(), operands.begin() + static_cast<std::ptrdiff_t>(count_)};
  }
  Tensors expanded(const Tensors& operands) const override { return first(count_, operands); }
  Form form() const override { return form_; }

  /// The results' own tangents come from what the function has closed over.
  Tangents tangents(Forward& call) const override {
    Tangents total = first(count_, call.tangents);
    Forward own{after(count_, call.operands), call.results, after(count_, call.tangents)};
    for (Tangent& x : total) {
      if (x) x = without_mixed_derivative(*x, own.operands);
    }
    if (present(own.tangents).empty()) return total;
    const Tangents ruled = rule_(own);
    call.results = own.results;
    for (std::size_t i = 0; i < count_; ++i) {
      if (ruled[i]) accumulate(total[i], *ruled[i]);
    }
    return total;
  }

  Tensors batched(const Batch& call) const override {
    const auto is_batched = after(count_, call.is_batched);
    const auto rule = [rule = rule_, is_batched, size = call.size](Forward& all) {
      const std::vector<bool> has_tangent = presence(all.tangents);
      const auto of_item = [&](const Tensors& item) {
        const Tensors rest = after(all.results.size(), item);
        Forward own{first(all.operands.size(), rest), first(all.results.size(), item),
                    spread(has_tangent, after(all.operands.size(), rest))};
        const Tangents tangents = rule(own);
        return fitted_or_zeros(tangents, own.results);
      };
      const Batch batch{joined(all.results, all.operands, present(all.tangents)),
                        joined(std::vector(all.results.size(), true), is_batched,
                               chosen(has_tangent, is_batched)),
                        size};
      return as_tangents(map_over(batch, of_item).all_whole());
    };
    Form form = form_;
    if (form.square) {
      form.square = [square = form.square, is_batched, size = call.size](const Tensors& all) {
        return map_over({all, is_batched, size}, square).all_whole();
      };
    }
    return make_call(std::make_shared<OwnRule>(name_, count_, rule, std::move(form)),
                     joined(first(count_, call.all_whole()), after(count_, call.operands)));
  }

 private:
  std::string name_;
  std::size_t count_;
  Rule rule_;
  Form form_;
};

/// Takes what is fixed, and then the tangents.
class Linear final : public Annotation {
 public:
  Linear(LinearMap map, std::size_t fixed_count) : map_(std::move(map)), count_(fixed_count) {}

  std::string_view name() const override { return map_.name; }
  graph::Types result_types(std::span<const graph::Type> /*operands*/) const override {
    return map_.results;
  }
  Tensors expanded(const Tensors& operands) const override {
    return map_.forward(first(count_, operands), after(count_, operands));
  }

  Tangents tangents(Forward& call) const override {
    return push_forward([&](const Tensors& operands) { return expanded(operands); }, call);
  }

  Tangents cotangents(const Backward& call) const override {
    if (std::ranges::count(first(count_, call.is_linear), true) > 0) refuse_transposition(name());
    const Tensors cotangents = map_.transposed(first(count_, call.operands), call.cotangents);
    return joined(Tangents(count_), as_tangents(cotangents));
  }

  Tensors batched(const Batch& call) const override {
    const auto over_items = [is_batched = first(count_, call.is_batched), size = call.size](
                                const Tensors& fixed, const Tensors& rest, const auto& function) {
      const Batch batch{joined(fixed, rest), joined(is_batched, std::vector(rest.size(), true)),
                        size};
      const auto of_item = [&](const Tensors& item) {
        return function(first(fixed.size(), item), after(fixed.size(), item));
      };
      return map_over(batch, of_item).all_whole();
    };
    LinearMap map = map_;
    for (graph::Type& type : map.results) type.shape.insert(type.shape.begin(), call.size);
    map.forward = [=, forward = map_.forward](const Tensors& fixed, const Tensors& tangents) {
      return over_items(fixed, tangents, forward);
    };
    map.transposed = [=, back = map_.transposed](const Tensors& fixed, const Tangents& given) {
      return over_items(fixed, present(given), [&](const Tensors& own, const Tensors& cotangents) {
        return back(own, spread(presence(given), cotangents));
      });
    };
    return apply_linear(std::move(map), first(count_, call.operands),
                        after(count_, call.all_whole()));
  }

 private:
  LinearMap map_;
  std::size_t count_;
};

}  // namespace

void Annotation::show(graph::Attributes& attributes) const {
  attributes.add("rule", graph::Attributes::Identity{this, name()});
}

std::vector<Tensor> Annotation::lower(plan::Lowering& /*lowering*/, const Tensors& operands) const {
  return expanded(operands);
}

const Annotation* annotation_in(const graph::Definition& definition) {
  const auto* call = definition.as<graph::Call>();
  return call != nullptr ? dynamic_cast<const Annotation*>(call->op.get()) : nullptr;
}

bool stops_gradients(const graph::Definition& definition) {
  return dynamic_cast<const StopGradient*>(annotation_in(definition)) != nullptr;
}

bool is_elementwise(const graph::Definition& definition) {
  if (definition.as<graph::Result>()) return is_elementwise(*definition.inputs[0]->definition());
  const Annotation* annotation = annotation_in(definition);
  return annotation ? annotation->form().is_elementwise
                    : definition.as<graph::Elementwise>() != nullptr;
}

bool has_annotations(const graph::Function& function) {
  return std::ranges::any_of(function.entries, [](const graph::Function::Entry& entry) {
    if (const graph::Control* control = graph::control_in(entry.definition->operation)) {
      return std::ranges::any_of(control->bodies, has_annotations, &graph::Body::function);
    }
    return annotation_in(*entry.definition) != nullptr;
  });
}

int possible_derivatives() {
  const bool is_helping = exec::Capturing::current() == nullptr && KnownValues::exist();
  return std::max(Differentiating::count(), is_helping ? 1 : 0);
}

bool is_linearizing() { return Linearizing::is_on(); }

Tensors with_rule(std::string name, const Tensors& operands, const TensorFunction& compute,
                  Rule rule, Form form) {
  if (std::ranges::none_of(operands, is_differentiated)) return compute(operands);
  Tensors fixed;
  for (const Tensor& x : operands) fixed.push_back(stop_gradient(x));
  const Tensors results = compute(std::move(fixed));
  return make_call(
      std::make_shared<OwnRule>(std::move(name), results.size(), std::move(rule), std::move(form)),
      joined(results, operands));
}

Tensors apply_linear(LinearMap map, const Tensors& fixed, const Tensors& tangents) {
  if (!is_linearizing() || std::ranges::none_of(tangents, is_traced)) {
    return map.forward(fixed, tangents);
  }
  return make_call(std::make_shared<Linear>(std::move(map), fixed.size()), joined(fixed, tangents));
}

}  // namespace tilery::ops

bool tilery::detail::is_differentiated(const Tensor& x) {
  return ops::Differentiating::is_on() && ops::has_tangents(x.dtype()) && ops::is_traced(x);
}

tilery::Tensor tilery::stop_gradient(const Tensor& x) {
  const ops::Differentiating perhaps(ops::possible_derivatives());
  if (!ops::is_differentiated(x)) return x;
  return ops::make_call(std::make_shared<ops::StopGradient>(), {x})[0];
}
