// A root r has a kink at 0, where its rule gives no slope. A formula f(r) may be smooth there all
// the same, as cos(r) is, and the chain rule then misses the term f''(0) r²/2. It is zero, but its
// derivatives are not, and r² is smooth. So each step of the formula gets its part of that term:
// its second derivative along two tangents, which start at the kink as 1 and as r²/2.
#include "ops/kinks/mending.h"

#include <algorithm>
#include <unordered_map>

#include "ops/build.h"
#include "ops/complex.h"
#include "ops/contraction/product.h"
#include "ops/elementwise/derivatives.h"
#include "ops/kinks/facts.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

using graph::Definition;
using graph::Handle;
using graph::NodePtr;
using Mending = Mode<struct MendingName>;

/// Names the operands of a kink that has been dealt with, so that an outer derivative leaves it.
constexpr std::string_view mended = "a mended kink";

/// The first of `terms`, with the sum of their tangents. The others have none below `order`.
Tensor with_all_tangents(std::string_view name, const Tensors& terms, int order = 1) {
  const auto value = [](const Tensors& fixed) { return first(1, fixed); };
  const auto rule = [order](Forward& call) {
    if (order > 1 && Differentiating::count() < order) call.results[0] = call.operands[0];
    Tangent total;
    for (const Tensor& x : present(call.tangents)) accumulate(total, x);
    return Tangents{total};
  };
  return with_rule(std::string(name), terms, value, rule, {.is_elementwise = true})[0];
}

/// An operation that is `share` times the root of `square` of its operands.
struct Kink {
  TensorFunction square;
  /// A maximum or a minimum is the mean of its operands, plus or minus half their distance.
  double share = 1;
  bool is_sqrt = false;

  bool is_tie() const { return share != 1; }
};

std::optional<Kink> kink_of(const Definition& definition) {
  const auto is_mended = [](const NodePtr& x) { return name_of(*x->definition()) == mended; };
  if (std::ranges::any_of(definition.inputs, is_mended)) return std::nullopt;
  const auto of = [](auto square) -> TensorFunction {
    return [square](const Tensors& x) { return Tensors{square(x.front(), x.back())}; };
  };
  const std::string_view name = name_of(definition);
  if (name == "sqrt") return Kink{of([](auto&, auto& x) { return x; }), 1, true};
  if (name == "abs") return Kink{of([](auto&, auto& x) { return squared_magnitude(x); })};
  if (name == "hypot") return Kink{of([](auto& x, auto& y) { return square(x) + square(y); })};
  if (name == "maximum" || name == "minimum") {
    return Kink{of([](auto& x, auto& y) { return square(x - y); }), name == "maximum" ? 0.5 : -0.5};
  }
  const Annotation* annotation = annotation_in(definition);
  const TensorFunction square = annotation != nullptr ? annotation->form().square : nullptr;
  if (!square) return std::nullopt;
  return Kink{[square](const Tensors& x) { return square(after(1, x)); }};
}

/// The tangents end at any other step, where they would mix kinks that are not related.
bool keeps_elements_apart(const Definition& definition) {
  return definition.as<graph::Call>() ? is_elementwise(definition)
                                      : !definition.as<graph::Reduce>();
}

/// Whether its second derivative along the tangents of `operands` is part of a formula's.
bool takes_tangents(const Definition& definition, const Jets& operands) {
  const std::size_t count = present(fields_of(operands, &Jet::rate)).size();
  const auto* call = definition.as<graph::Call>();
  if (call != nullptr && dynamic_cast<const Product*>(call->op.get())) return count == 2;
  return count > 0 && (keeps_elements_apart(definition) || kink_of(definition));
}

/// Whether it gives a multiple of its operands, or is an even function.
bool is_simple(const Definition& definition, const Jets& operands) {
  const std::string_view name = name_of(definition);
  if (name == "add") return definition.inputs[0] == definition.inputs[1];
  if (name == "divide") return !operands[1].rate;
  return is_cast(name) ||
         is_among(name, {"view", "negative", "multiply", "chain", "square", "cos", "cosh"});
}

TensorFunction operation_of(const Step& step) {
  return [&step](const Tensors& x) -> Tensors {
    if (const auto* call = step.definition->as<graph::Call>()) return make_call(call->op, x);
    return {make_operation(step.node->shape, step.node->dtype, step.definition->operation, x)};
  };
}

/// The results of `step` on `values`, in copies of `like`. If those are its own operands, it gives
/// its own node, even for a call.
Jets remade(const Step& step, const Tensors& values, const Jet& like) {
  const bool stays = std::ranges::equal(nodes_of(values), step.definition->inputs);
  Jets results;
  for (const Tensor& x : stays ? Tensors{Handle::wrap(step.node)} : operation_of(step)(values))
    results.emplace_back(like).value = x;
  return results;
}

Jet result_of(const Step& step, const Jets& call) {
  const bool stays = Handle::node(call[0].value) == step.definition->inputs[0];
  Jet x = call[stays ? 0 : step.definition->as<graph::Result>()->number];
  if (stays) x.value = Handle::wrap(step.node);
  x.varies = x.varies && has_tangents(step.node->dtype);
  return x;
}

class Mender {
 public:
  Jets walk(std::uint64_t serial, const Jets& operands, const Tensors& results) {
    std::unordered_map<NodePtr, Jets> known;
    for (const Jet& x : operands) known[Handle::node(x.value)] = {x};
    const auto jet_of = [&](const NodePtr& node) {
      if (const auto found = known.find(node); found != known.end()) return found->second[0];
      return Jet{Handle::wrap(node), false, sign_of_constant(*node)};
    };
    for (const Step& step : traced_since(serial, results)) {
      const graph::Nodes& inputs = step.definition->inputs;
      if (std::ranges::none_of(inputs, [&](auto& x) { return known.contains(x); })) continue;
      if (step.definition->as<graph::Result>()) {
        known[step.node] = {result_of(step, known[inputs[0]])};
        continue;
      }
      Jets own;
      std::ranges::transform(inputs, std::back_inserter(own), jet_of);
      known[step.node] = through(step, own);
    }
    Jets found;
    for (const Tensor& x : results) found.push_back(jet_of(Handle::node(x)));
    return found;
  }

  bool is_needed() const { return is_needed_; }

 private:
  /// What a function of one result makes of the tangents of its operands.
  struct Response {
    Tangent rate{};
    Tangent half_square{};
    /// Its second derivatives: along the rates twice, and along both tangents.
    Tangent curvature{};
    Tangent term{};
  };

  Jets through(const Step& step, const Jets& operands) {
    const Definition& definition = *step.definition;
    if (!passes_tangents(*step.node, definition) || std::ranges::none_of(operands, &Jet::varies)) {
      return remade(step, fields_of(operands, &Jet::value), {{}, false, sign_of(step, operands)});
    }
    if (const auto* control = graph::control_in(definition.operation)) {
      auto results = through({definition.as<graph::Call>()->op, control}, operands);
      if (results) return *std::move(results);
    }
    if (const Jet* same = passed_on(step, operands)) {
      is_needed_ |= derivatives_ > 1;
      return {*same};
    }
    const std::optional<Kink> kink = kink_to_mend(definition, operands);
    const Tensors values = kink ? operands_of(*kink, operands) : fields_of(operands, &Jet::value);
    const Jet like{{}, true, sign_of(step, operands), scale_of(name_of(definition), operands)};
    Jets results = remade(step, values, like);
    const bool simple = is_simple(definition, operands);
    if ((is_thorough_ || simple) && takes_tangents(definition, operands)) {
      const bool is_rational = simple || name_of(definition) == "divide";
      const Response response = respond(operation_of(step), operands, is_rational);
      results[0].value = with_term(operation_of(step)(values)[0], response);
      if (keeps_elements_apart(definition)) {
        results[0].rate = response.rate;
        results[0].half_square = response.half_square;
      }
    }
    if (kink && order_of(*kink, operands) <= derivatives_) start(*kink, operands, results[0]);
    return results;
  }

  std::optional<Kink> kink_to_mend(const Definition& definition, const Jets& operands) const {
    std::optional<Kink> kink = kink_of(definition);
    if (!kink || (kink->is_sqrt && operands.back().sign == Sign::positive)) return std::nullopt;
    return is_thorough_ || !kink->is_tie() ? kink : std::nullopt;
  }

  /// Nothing if it neither meets a kink nor has one.
  std::optional<Jets> through(const ControlPtr& control, const Jets& operands) {
    const int before = kinks_;
    Jets results = control_jets(control, operands, [&](const TensorFunction& body, const Jets& x) {
      const std::uint64_t serial = graph::latest_serial();
      return walk(serial, x, body(fields_of(x, &Jet::value)));
    });
    if (kinks_ == before && present(fields_of(operands, &Jet::rate)).empty()) return std::nullopt;
    return results;
  }

  /// That of the first derivative of its square which may not be zero at the kink.
  static int order_of(const Kink& kink, const Jets& operands) {
    return kink.is_sqrt && operands.back().sign == Sign::any ? 1 : 2;
  }

  /// Marked, if it is mended.
  Tensors operands_of(const Kink& kink, const Jets& operands) {
    Tensors values = fields_of(operands, &Jet::value);
    const int order = order_of(kink, operands);
    if (kink.is_sqrt && order == 2) {
      // It is a norm, so its slope at 0 is 0, and not infinity times 0.
      values.back() = where(values.back() == 0, stop_gradient(values.back()), values.back());
      is_needed_ = true;
    } else if (order > derivatives_) {
      return values;
    }
    ++kinks_;
    lowest_order_ = std::min(lowest_order_, order);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (operands[i].varies) values[i] = with_all_tangents(mended, {values[i]});
    }
    return values;
  }

  Response respond(const TensorFunction& function, const Jets& operands, bool is_rational) const {
    Tangents rates = fields_of(operands, &Jet::rate);
    if (present(rates).empty()) return {};
    // Until the square has a derivative that is not zero, its factors need none.
    const bool is_fixed = derivatives_ <= (is_rational ? lowest_order_ : 2);
    Tensors at = fields_of(operands, &Jet::value);
    for (std::size_t i = 0; i < at.size(); ++i) {
      Tangent& rate = rates[i];
      // A rate carries the derivatives by a scale. Those of its value would triple the cost.
      if (is_fixed || (rate && !is_rational)) at[i] = stop_gradient(at[i]);
      if (is_fixed && rate) rate = stop_gradient(*rate);
    }
    const Differentiating further(is_fixed ? 0 : derivatives_);
    const auto with_rate = [&](const Tensors& x) {
      Forward call{x, {}, rates};
      const Tangents rate = push_forward(function, call);
      return joined(call.results, fitted_or_zeros(rate, call.results));
    };
    Forward by_rates{at, {}, rates};
    Forward by_squares{at, {}, fields_of(operands, &Jet::half_square)};
    const Tangents one = push_forward(with_rate, by_rates);
    const Tangents other = push_forward(with_rate, by_squares);
    return {one[0], other[0], one[1], other[1]};
  }

  Tensor with_term(const Tensor& value, const Response& response) {
    if (!response.term || !response.curvature) return value;
    is_needed_ = true;
    // An infinite term would spoil the lower derivatives, which may exist.
    const Tensor is_finite = isfinite(*response.curvature);
    const Tensor term = where(is_finite, *response.term, 0);
    // Where a simple step has a term, its own slope is 0, and not 0 times infinity.
    const Tensor has_term = is_finite & (*response.curvature != 0);
    const Tensor own = derivatives_ > 1 ? value : where(has_term, stop_gradient(value), value);
    return with_all_tangents("the term of a kink", {own, term}, lowest_order_);
  }

  /// Gives `result` its tangents where it is at the kink.
  void start(const Kink& kink, const Jets& operands, Jet& result) {
    const Tensors values = fields_of(operands, &Jet::value);
    const Response response = respond(kink.square, operands, false);
    const Tensor square = with_term(kink.square(values)[0], response);
    // Any rate would do for one kink, but several must have the ratios of their roots.
    Tensor rate = ones({}, {real_dtype(square.dtype()), square.device()});
    const auto take_root_of = [&](const Tensor& x) {
      rate = where(x > 0, astype(x * rsqrt(x), rate.dtype()), rate);
    };
    if (const auto scale = scale_among(operands))
      take_root_of(kink.is_sqrt ? abs(*scale) : squared_magnitude(*scale));
    if (response.curvature) take_root_of(*response.curvature * 0.5);
    const Tensor gap = kink.is_tie() ? values[0] - values[1] : result.value;
    const auto started = [&](const Tangent& old, const Tensor& own) {
      const Tensor part = astype(own * kink.share, gap.dtype());
      if (!old) return where(gap == 0, part, 0);
      return where(gap == 0, kink.is_tie() ? *old + part : part, *old);
    };
    result.rate = started(result.rate, rate);
    result.half_square = started(result.half_square, square * (0.5 / rate));
  }

  int derivatives_ = Differentiating::count();
  /// Otherwise only simple steps are mended. In a first derivative the others give an infinite
  /// slope unless they cancel, and would double its cost. The count is unknown in PyTorch's
  /// autograd, whose conventions hold where a kink remains.
  bool is_thorough_ = derivatives_ > 1 && derivatives_ < Differentiating::any;
  int lowest_order_ = 2;
  int kinks_ = 0;
  bool is_needed_ = false;
};

}  // namespace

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

Tensors with_kinks_mended(std::uint64_t serial, const Tensors& parameters, const Tensors& results) {
  if (Mending::is_on()) return results;
  const Mending mending;
  const Linearizing none(false);
  Jets operands;
  for (const Tensor& x : parameters) operands.push_back({x, is_differentiated(x)});
  Mender mender;
  const Jets found = mender.walk(serial, operands, results);
  return mender.is_needed() ? fields_of(found, &Jet::value) : results;
}

}  // namespace tilery::ops
