// A root r has a kink at 0, where its rule gives no slope. An elementwise formula f(r) is smooth
// there if f'(0) is 0, as for cos(r), and the chain rule then misses the term f''(0) r²/2. That is
// zero, but its derivatives are not, and r² is smooth. So it is added where the formula ends.
// Where f'(0) is not 0 nothing is added, since later steps may undo all that f does.
#include "ops/kinks/mending.h"

#include <algorithm>
#include <unordered_map>

#include "ops/build.h"
#include "ops/complex.h"
#include "ops/control/iteration.h"
#include "ops/kinks/expansion.h"
#include "ops/kinks/facts.h"
#include "ops/kinks/kink.h"
#include "ops/transforms/forward.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

using graph::Definition;
using graph::Handle;
using graph::NodePtr;

/// What stands for a node in the mended function.
struct Value {
  Tensor tensor;
  bool varies = false;
  Sign sign = Sign::any;
  /// The last root that has reached it outside a formula.
  int hidden_root = 0;
  std::optional<Expansion> expansion{};
};
using Values = std::vector<Value>;

template <class Field>
std::vector<Field> fields_of(const Values& values, Field Value::* field) {
  std::vector<Field> all;
  for (const Value& x : values) all.push_back(x.*field);
  return all;
}

/// That of a result of these.
int hidden_root_of(const Values& operands) {
  return std::ranges::max(operands, {}, &Value::hidden_root).hidden_root;
}

/// The results of `step` on `operands`. If those are its own, it gives its node, even for a call.
Tensors remade(const Step& step, const Tensors& operands) {
  const bool stays = std::ranges::equal(nodes_of(operands), step.definition->inputs);
  return stays ? Tensors{Handle::wrap(step.node)} : operation_of(step)(operands);
}

Value result_of(const Step& step, const Values& call) {
  const bool stays = Handle::node(call[0].tensor) == step.definition->inputs[0];
  Value x = call[stays ? 0 : step.definition->as<graph::Result>()->number];
  if (stays) x.tensor = Handle::wrap(step.node);
  x.varies = x.varies && has_tangents(step.node->dtype);
  return x;
}

class Mender {
 public:
  Tensors walk(std::uint64_t serial, const Values& operands, const Tensors& results) {
    std::unordered_map<NodePtr, Values> known;
    for (const Value& x : operands) known[Handle::node(x.tensor)] = {x};
    const auto value_of = [&](const NodePtr& node) {
      if (const auto found = known.find(node); found != known.end()) return found->second[0];
      return Value{Handle::wrap(node), false, sign_of_constant(*node)};
    };
    for (const Step& step : traced_since(serial, results)) {
      const graph::Nodes& inputs = step.definition->inputs;
      if (std::ranges::none_of(inputs, [&](auto& x) { return known.contains(x); })) continue;
      if (step.definition->as<graph::Result>()) {
        known[step.node] = {result_of(step, known[inputs[0]])};
        continue;
      }
      Values own;
      std::ranges::transform(inputs, std::back_inserter(own), value_of);
      known[step.node] = through(step, std::move(own));
    }
    Tensors found;
    for (const Tensor& x : results) found.push_back(ended(value_of(Handle::node(x))).tensor);
    return found;
  }

  bool is_needed() const { return is_needed_; }

 private:
  Tensors walk(const TensorFunction& function, const Values& operands) {
    const std::uint64_t serial = graph::latest_serial();
    return walk(serial, operands, function(fields_of(operands, &Value::tensor)));
  }

  Values through(const Step& step, Values operands) {
    const Definition& definition = *step.definition;
    const std::vector<Sign> signs = fields_of(operands, &Value::sign);
    const bool varies =
        passes_tangents(*step.node, definition) && std::ranges::any_of(operands, &Value::varies);
    const auto as_values = [&](const Tensors& results) {
      Values all;
      for (const Tensor& x : results)
        all.push_back({x, varies, sign_of(step, signs), varies ? hidden_root_of(operands) : 0});
      return all;
    };
    if (!varies) return as_values(remade(step, fields_of(operands, &Value::tensor)));
    if (graph::control_in(definition.operation)) {
      Values all = as_values(through_control(step, operands));
      for (Value& x : all) x.hidden_root = kinks_;
      return all;
    }
    if (const auto same = passed_on(step, signs)) {
      is_needed_ |= derivatives_ > 1;
      return {operands[*same]};
    }
    if (const std::optional<Kink> kink = kink_to_mend(definition, operands)) {
      return {through_kink(step, *kink, operands)};
    }
    end_formulas(step, operands);
    const Tensors tensors = fields_of(operands, &Value::tensor);
    const Expansions expansions = fields_of(operands, &Value::expansion);
    if (std::ranges::none_of(expansions, &std::optional<Expansion>::has_value)) {
      return as_values(remade(step, tensors));
    }
    Value result = as_values(operation_of(step)(tensors))[0];
    result.expansion = is_elementwise(definition) ? expanded(step, tensors, expansions)
                                                  : moved(step, tensors, expansions);
    return {effect_of(step, expansions) == Effect::even ? ended(result, true) : result};
  }

  /// Leaves `operands` only those expansions that go on through `step`.
  void end_formulas(const Step& step, Values& operands) {
    const Definition& definition = *step.definition;
    const auto* call = definition.as<graph::Call>();
    const bool goes_on = call != nullptr ? is_elementwise(definition) && !call->results
                                         : !definition.as<graph::Reduce>();
    const int hidden_root = hidden_root_of(operands);
    const bool is_simple = definition.as<graph::View>() ||
                           effect_of(step, fields_of(operands, &Value::expansion)) != Effect::other;
    const auto root_of = [](const Value& x) { return x.expansion ? x.expansion->root : 0; };
    std::optional<Expansion>& leader = std::ranges::max_element(operands, {}, root_of)->expansion;
    for (Value& x : operands) {
      if (!x.expansion) continue;
      const Expansion& own = *x.expansion;
      // A root that comes back by another way would change the rate.
      if (goes_on && (is_thorough_ || is_simple) && own.root > hidden_root) {
        if (!leader || !is_elementwise(definition) || are_twins(leader->square, own.square))
          continue;
        // So might another that is 0 at the same time.
        leader->is_reached = leader->is_reached & ~(own.is_reached & (own.rate != 0));
      }
      x.hidden_root = std::max(x.hidden_root, own.root);
      x = ended(x);
    }
  }

  /// With its term. That is all there is to a formula that `is_even`.
  Value ended(Value x, bool is_even = false) {
    const std::optional<Expansion> own = std::exchange(x.expansion, std::nullopt);
    // Ties alone keep their equal shares, which are exact for a shift that is taken off again.
    if (!own || !own->curve || own->is_of_ties) return x;
    is_needed_ = true;
    // Until the square has a derivative that is not zero, its factor needs none.
    const int order = is_even ? own->order : 2;
    const Tensor curve = derivatives_ > order ? *own->curve : stop_gradient(*own->curve);
    Tensor is_smooth = own->is_reached & (own->rate == 0);
    // An infinite term of a second derivative would spoil the first, which may exist.
    if (order > 1) is_smooth = is_smooth & isfinite(curve);
    const Tensor term = where(is_smooth, curve * 0.5, 0) * where(is_smooth, own->square, 0);
    // The steps of a square root would give 0 times infinity.
    if (is_even && own->order == 1) x.tensor = where(is_smooth, stop_gradient(x.tensor), x.tensor);
    x.tensor = with_all_tangents("the term of a kink", {x.tensor, term}, own->order);
    return x;
  }

  std::optional<Kink> kink_to_mend(const Definition& definition, const Values& operands) const {
    const std::optional<Kink> kink = kink_of(definition);
    if (!kink) return kink;
    const Value& last = operands.back();
    const bool is_in_formula = operands[0].expansion || last.expansion;
    bool is_wanted = derivatives_ > 1;
    if (kink->is_sqrt) is_wanted = last.sign != Sign::positive && !is_complex(last.tensor);
    if (kink->is_tie()) is_wanted = is_thorough_ && !is_in_formula;
    return is_wanted ? kink : std::nullopt;
  }

  Value through_kink(const Step& step, const Kink& kink, const Values& operands) {
    ++kinks_;
    const bool is_flat = !kink.is_sqrt || operands.back().sign != Sign::any;
    Tensors tensors;
    for (const Value& x : operands) tensors.push_back(ended(x).tensor);
    const Tensor gap = kink.is_tie() ? tensors[0] - tensors[1] : tensors.back();
    if (kink.is_sqrt && is_flat) {
      // It is a norm, so its slope at 0 is 0, and not infinity times 0.
      tensors.back() = where(gap == 0, stop_gradient(gap), gap);
      is_needed_ = true;
    }
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (operands[i].varies) tensors[i] = marked_as_mended(tensors[i]);
    }
    const std::vector<Sign> signs = fields_of(operands, &Value::sign);
    Value result{operation_of(step)(tensors)[0], true, sign_of(step, signs),
                 hidden_root_of(operands)};
    if (const int order = is_flat ? 2 : 1; order <= derivatives_) {
      result.expansion = {.root = kinks_,
                          .is_reached = (kink.is_tie() ? gap : result.tensor) == 0,
                          .square = walk(kink.square, operands)[0],
                          .order = order,
                          .rate = full_like(result.tensor, kink.share),
                          .is_multiple = !kink.is_tie(),
                          .is_of_ties = kink.is_tie()};
    }
    return result;
  }

  /// Formulas go on into a body, but end with it.
  Tensors through_control(const Step& step, const Values& operands) {
    const ControlPtr control(step.definition->as<graph::Call>()->op,
                             graph::control_in(step.definition->operation));
    const int before = kinks_;
    const bool is_loop = dynamic_cast<const graph::Loop*>(control.get()) != nullptr;
    const Tensors results =
        is_loop ? through_loop(Iteration(control), operands) : through_branch(*control, operands);
    const auto has_expansion = [](const Value& x) { return x.expansion.has_value(); };
    const bool has_changed = kinks_ > before || std::ranges::any_of(operands, has_expansion);
    return has_changed ? results : remade(step, fields_of(operands, &Value::tensor));
  }

  Tensors through_branch(const graph::Control& control, const Values& operands) {
    const auto side = [&](const graph::Body& body) {
      return [&](const Tensors& /*none*/) {
        return walk([&](const Tensors& x) { return call_body(body, x); }, operands);
      };
    };
    return cond(operands[0].tensor, side(control.bodies[0]), side(control.bodies[1]));
  }

  Tensors through_loop(const Iteration& iteration, const Values& operands) {
    const Tensor& count = operands[0].tensor;
    const Values arguments = iteration.arguments(operands, Value{zeros_like(count)});
    const Values invariants = after(iteration.state_count(), arguments);
    Tensors state;
    for (const Value& x : first(iteration.state_count(), arguments))
      state.push_back(ended(x).tensor);
    const auto step = [&](const Tensors& now) {
      Values own;
      for (const Tensor& x : now) own.push_back({x, has_tangents(x.dtype()), Sign::any, kinks_});
      return walk([&](const Tensors& x) { return iteration.step(x); }, joined(own, invariants));
    };
    return iteration.results(
        iteration.repeat(count, fields_of(invariants, &Value::tensor), step, state));
  }

  int derivatives_ = Differentiating::count();
  /// Otherwise only even functions of multiples are mended. In a first derivative the others would
  /// double the cost of each square root. The count is unknown in PyTorch's autograd.
  bool is_thorough_ = derivatives_ > 1 && derivatives_ < Differentiating::any;
  /// How many have been met.
  int kinks_ = 0;
  bool is_needed_ = false;
};

}  // namespace

Tensors with_kinks_mended(std::uint64_t serial, const Tensors& parameters, const Tensors& results) {
  if (Mending::is_on()) return results;
  const Mending mending;
  const Linearizing none(false);
  Values operands;
  for (const Tensor& x : parameters) operands.push_back({x, is_differentiated(x)});
  Mender mender;
  const Tensors found = mender.walk(serial, operands, results);
  return mender.is_needed() ? found : results;
}

}  // namespace tilery::ops
