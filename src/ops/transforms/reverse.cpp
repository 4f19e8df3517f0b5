// Reverse mode: the tangents are recorded as a linear function of parameters, and that is
// transposed.
#include "ops/transforms/reverse.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/elementwise/derivatives.h"
#include "ops/indexing/places.h"
#include "ops/indexing/transposition.h"
#include "ops/reductions/derivatives.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "ops/views/transposition.h"
#include "tilery/creation.h"
#include "tilery/transforms.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

constinit thread_local const Transposition* transposition = nullptr;

/// Makes one the current one, while it lives.
class Transposing : Immovable {
 public:
  explicit Transposing(Tensors inputs) : own_{graph::latest_serial(), std::move(inputs)} {}
  ~Transposing() { transposition = outer_; }

 private:
  Transposition own_;
  const Transposition* outer_ = std::exchange(transposition, &own_);
};

bool is_all_zeros(const Tensor& x) {
  return Handle::node(x)->peek([](const graph::Definition& definition) {
    const auto* constant = definition.as<graph::Constant>();
    return constant != nullptr && constant->bits == ElementBits{};
  });
}

Tangents cotangents_of(const Step& step, const Backward& call) {
  const graph::Definition& definition = *step.definition;
  if (const auto* own = definition.as<graph::Call>()) {
    const auto* op = dynamic_cast<const Operator*>(own->op.get());
    if (op == nullptr) refuse_transposition(own->op->name());
    return op->cotangents(call);
  }
  const Tensor& cotangent = call.cotangent(0);
  if (const auto* elementwise = definition.as<graph::Elementwise>()) {
    return elementwise_cotangents(*elementwise->function, call, cotangent);
  }
  if (const auto* reduce = definition.as<graph::Reduce>()) {
    return {reduced_cotangent(*reduce, call.operands[0].shape(), cotangent)};
  }
  if (const auto* update = definition.as<graph::Update>()) {
    const Tensor& value = call.operands[1];
    return {make_update(cotangent, update->region, zeros_like(value)),
            make_view(cotangent, value.shape(), update->region)};
  }
  if (const auto* concat = definition.as<graph::Concat>()) {
    Tangents pieces;
    for (std::int64_t end = 0; const Tensor& piece : call.operands) {
      const std::int64_t begin = std::exchange(end, end + piece.shape()[concat->axis]);
      pieces.emplace_back(cotangent[index_along(concat->axis, Slice{begin, end})]);
    }
    return pieces;
  }
  // What was stored is read many times, so its cotangent is a long sum.
  return {materialize(cotangent)};
}

/// The tangents of a function's results, as a function of those of its parameters.
class Linearization {
 public:
  Linearization(Trace& trace, std::size_t count) : parameters_(parameters_like(trace.parameters)) {
    const std::uint64_t start = graph::latest_serial();
    for (const Tensor& x : trace.primal(trace.parameters)) primals_.push_back(Handle::node(x));
    const Linearizing linearizing;
    results_ = push_forward(trace, as_tangents(parameters_), count);
    for (const Tensor& x : parameters_) linear_.insert(Handle::node(x).get());
    for (Step& step : traced_since(start, present(results_))) {
      if (std::ranges::none_of(step.definition->inputs, [&](auto& x) { return is_linear(x); })) {
        continue;
      }
      linear_.insert(step.node.get());
      steps_.push_back(std::move(step));
    }
  }

  Tensors residuals() const {
    Tensors all;
    std::unordered_set<const graph::Node*> seen;
    for (const Step& step : steps_) {
      for (const NodePtr& input : step.definition->inputs) {
        if (!is_linear(input) && seen.insert(input.get()).second)
          all.push_back(Handle::wrap(input));
      }
    }
    return all;
  }

  Tensors transposed(const Tensors& cotangents) const {
    Tensors inputs = cotangents;
    for (const std::weak_ptr<graph::Node>& primal : primals_) {
      if (NodePtr node = primal.lock()) inputs.push_back(Handle::wrap(std::move(node)));
    }
    const Transposing transposing(std::move(inputs));
    Totals totals;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (const Tangent& x = results_[i]; x && !is_all_zeros(cotangents[i]))
        accumulate(total_of(totals, Handle::node(*x)), cotangents[i]);
    }
    for (const Step& step : steps_ | std::views::reverse) {
      if (auto own = totals.extract(step.node.get())) pass_on(step, own.mapped(), totals);
    }
    Tangents found;
    for (const Tensor& x : parameters_) found.push_back(total_of(totals, Handle::node(x)));
    return fitted_or_zeros(found, parameters_);
  }

 private:
  using Totals = std::unordered_map<const graph::Node*, Tangents>;

  static Tangent& total_of(Totals& totals, const NodePtr& node, std::size_t number = 0) {
    Tangents& all = totals[node.get()];
    all.resize(std::max(all.size(), number + 1));
    return all[number];
  }

  bool is_linear(const NodePtr& node) const { return linear_.contains(node.get()); }

  void pass_on(const Step& step, Tangents& cotangents, Totals& totals) const {
    const graph::Definition& definition = *step.definition;
    const graph::Nodes& inputs = definition.inputs;
    const Tensor cotangent = present(cotangents)[0];
    Backward call{tensors_of(inputs), {}, std::move(cotangents)};
    for (const NodePtr& input : inputs) call.is_linear.push_back(is_linear(input));
    if (const auto* result = definition.as<graph::Result>()) {
      return accumulate(total_of(totals, inputs[0], result->number), cotangent);
    }
    // These two may touch only a little of the total.
    if (const auto* view = definition.as<graph::View>()) {
      return add_through_view(total_of(totals, inputs[0]), inputs[0]->shape, view->map, cotangent);
    }
    if (const auto* gather = definition.as<graph::Gather>()) {
      return add_through_gather(total_of(totals, inputs[0]), *gather, call.operands, cotangent);
    }
    if (const auto* own = definition.as<graph::Call>()) {
      call.cotangents.resize(own->op->result_types(graph::types_of(inputs)).size());
    }
    const Tangents found = cotangents_of(step, call);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (const Tangent& x = found[i]; x && call.is_linear[i]) {
        const Tensor term = summed_to(inputs[i]->shape, *x);
        accumulate(total_of(totals, inputs[i]), fitted_or_zeros({term}, {call.operands[i]})[0]);
      }
    }
  }

  Tensors parameters_;
  std::vector<std::weak_ptr<graph::Node>> primals_;
  Tangents results_;
  std::vector<Step> steps_;
  std::unordered_set<const graph::Node*> linear_;
};

}  // namespace

const Transposition& current_transposition() { return *transposition; }

Tensors pull_back(const TensorFunction& function, const Tensors& operands,
                  const std::vector<bool>& varies, const Tangents& cotangents) {
  const auto wanted = [&](const Tensors& some) {
    return chosen(presence(cotangents), function(replaced(varies, operands, some)));
  };
  return vjp(wanted, chosen(varies, operands)).pullback(present(cotangents));
}

}  // namespace tilery::ops

namespace tilery {

VjpResult vjp(const TensorFunction& f, const std::vector<Tensor>& primals) {
  return detail::vjp(f, primals, [] { return 0; });
}

VjpResult detail::vjp(const TensorFunction& f, const std::vector<Tensor>& primals,
                      const Auxiliary& auxiliary) {
  ops::check_primals("vjp", primals);
  ops::Trace trace(f, primals);
  const ops::Tensors wanted = ops::first(trace.results.size() - auxiliary(), trace.results);
  const auto linear = std::make_shared<const ops::Linearization>(trace, wanted.size());
  const auto pullback = [=, like = ops::parameters_like(wanted)](ops::Tensors given) {
    return linear->transposed(ops::checked_like("vjp", "cotangent", std::move(given), like));
  };
  VjpResult result{trace.primal(trace.results), pullback, linear->residuals()};
  trace.check(result.values);
  return result;
}

detail::Gradients detail::gradients(const TensorFunction& f, const std::vector<Tensor>& primals) {
  ops::check_primals("grad", primals);
  ops::Trace trace(f, primals);
  const Tensor& loss = trace.results.at(0);
  if (loss.ndim() > 0) {
    fail<ShapeError>("grad: the function must give shape (), not {}; sum it, or use vjp",
                     to_string(loss.shape()));
  }
  if (kind_of(loss.dtype()) != Kind::real) {
    fail<TypeError>("grad: the function must give a real float, not {}", name(loss.dtype()));
  }
  const ops::Linearization linear(trace, 1);
  Gradients result{trace.primal(trace.results), trace.closed(linear.transposed({ones_like(loss)}))};
  trace.check(joined(result.values, result.gradients));
  return result;
}

void detail::refuse_argnum(int argnum) {
  fail<ValueError>("grad: argnums must name each tensor argument at most once, and has {}", argnum);
}

}  // namespace tilery
