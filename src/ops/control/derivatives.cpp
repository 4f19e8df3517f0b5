#include "ops/build.h"
#include "ops/control/reversal.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/reverse.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

/// A loop of no more operations than this is differentiated step by step, so that all of it fuses.
constexpr std::int64_t max_unrolled_operations = 128;
/// An elementwise loop is taken forwards once for each operand that varies, up to so many. It then
/// stays in registers, and keeps no states.
constexpr std::int64_t max_forward_passes = 6;

/// One loop over the state and the tangents of those parts that vary.
Forward doubled(const Iteration& iteration, const std::vector<bool>& all_that_vary,
                const Tensor& count, const Tensors& arguments, const Tangents& tangents) {
  const std::size_t parts = iteration.state_count();
  const std::vector<bool> varies = first(parts, all_that_vary);
  const Tensors invariants = after(parts, arguments);
  const auto paired = [&](const Tensors& state, const Tangents& of_state) {
    return joined(state, chosen(varies, fitted_or_zeros(of_state, state)));
  };
  const auto step = [&](const Tensors& now) {
    Forward call{joined(first(parts, now), invariants),
                 {},
                 joined(spread(varies, after(parts, now)), after(parts, tangents))};
    const Tangents next =
        push_forward([&](const Tensors& given) { return iteration.step(given); }, call);
    return paired(call.results, next);
  };
  const Tensors last =
      iteration.repeat(count, invariants, step, paired(first(parts, arguments), tangents));
  return {{}, first(parts, last), spread(varies, after(parts, last))};
}

class LoopDerivative {
 public:
  LoopDerivative(const ControlPtr& control, const Forward& call)
      : iteration_(control),
        parts_(iteration_.state_count()),
        count_(call.operands[0]),
        arguments_(iteration_.arguments(call.operands, zeros_like(count_))),
        tangents_(iteration_.arguments(call.tangents, Tangent())),
        varies_(iteration_.arguments(iteration_.settled(presence(call.tangents), Flow::tangents),
                                     false)) {}

  /// These give the last state as their results, and its tangents.
  Forward any() const {
    if (!is_linearizing()) return doubled(iteration_, varies_, count_, arguments_, tangents_);
    if (is_elementwise() && std::ssize(present(tangents_)) <= max_forward_passes)
      return by_partials();
    const bool is_counted = iteration_.loop().condition() == nullptr;
    const auto steps = is_counted ? readable(count_) : std::nullopt;
    if (steps && *steps <= max_unrolled_operations / iteration_.loop().step().function.size()) {
      return unrolled(*steps);
    }
    if (is_counted) return reversible(count_, std::nullopt);
    const auto counted_step = [&](const Tensors& now) {
      return joined(iteration_.step(with_state(now)), Tensors{now.back() + 1});
    };
    const Tensors last =
        iteration_.repeat(count_, after(parts_, arguments_), counted_step,
                          joined(first(parts_, arguments_), Tensors{zeros_like(count_)}));
    return reversible(last.back(), first(parts_, last));
  }

  const Iteration& iteration() const { return iteration_; }

 private:
  static std::optional<std::int64_t> readable(const Tensor& count) {
    if (is_traced(count)) return std::nullopt;
    const graph::DefinitionPtr definition = graph::Handle::node(count)->definition();
    const auto* constant = definition->as<graph::Constant>();
    return constant != nullptr ? static_cast<std::int64_t>(constant->bits[0])
                               : count.item<std::int64_t>();
  }

  Tensors with_state(const Tensors& state) const {
    return joined(first(parts_, state), after(parts_, arguments_));
  }

  Forward unrolled(std::int64_t steps) const {
    const auto all_steps = [&](Tensors arguments) {
      for (std::int64_t i = 0; i < steps; ++i) {
        arguments = joined(iteration_.step(arguments), after(parts_, arguments));
      }
      return first(parts_, arguments);
    };
    Forward call{arguments_, {}, tangents_};
    call.tangents = push_forward(all_steps, call);
    return call;
  }

  /// Whether each element of the state depends on one real element of each argument.
  bool is_elementwise() const {
    const graph::Function& step = iteration_.loop().step().function;
    return std::ranges::all_of(step.entries, [](const graph::Function::Entry& entry) {
      const graph::Definition& definition = *entry.definition;
      return kind_of(entry.node->dtype) != Kind::complex &&
             (definition.inputs.empty() || ops::is_elementwise(definition));
    });
  }

  Forward by_partials() const {
    Forward total{{}, {}, Tangents(parts_)};
    for (std::size_t i = 0; i < tangents_.size(); ++i) {
      const Tangent& given = tangents_[i];
      if (!given) continue;
      Tangents unit(tangents_.size());
      unit[i] = ones_like(*given);
      std::vector<bool> source(iteration_.loop().step().parameters.size());
      source.end()[static_cast<std::ptrdiff_t>(i) - std::ssize(unit)] = true;
      const auto depends = iteration_.arguments(iteration_.settled(source, Flow::tangents), false);
      const Forward along = doubled(iteration_, depends, count_, arguments_, unit);
      total.results = along.results;
      for (std::size_t part = 0; part < parts_; ++part) {
        const Tangent& partial = along.tangents[part];
        if (partial) accumulate(total.tangents[part], chain(*partial, *given));
      }
    }
    return total;
  }

  /// `last_state` is given if it has been computed.
  Forward reversible(const Tensor& count, const std::optional<Tensors>& last_state) const {
    const std::optional<std::int64_t> steps = readable(count);
    if (steps && *steps <= 0) return unrolled(0);
    const auto count_in = [steps](const Tensors& fixed) {
      return steps ? Operand(*steps) : Operand(fixed[0]);
    };
    Tensors fixed = joined(Tensors{steps ? count : maximum(count, 0)}, arguments_);
    const Reversal reversal(iteration_, varies_, count_in(fixed), arguments_);
    Reversal::Outcome outcome = steps ? reversal.run(*steps, arguments_) : Reversal::Outcome();
    if (last_state) outcome.last_state = *last_state;

    const std::vector<bool> varies = first(parts_, varies_);
    const std::size_t size = arguments_.size();
    LinearMap map{"loop", chosen(varies, graph::types_of(nodes_of(arguments_))), {}, {}};
    map.forward = [iteration = iteration_, varies = varies_, size, given = presence(tangents_)](
                      const Tensors& all, const Tensors& some) {
      return present(
          doubled(iteration, varies, all[0], first(size, after(1, all)), spread(given, some))
              .tangents);
    };
    map.transposed = [=, given = chosen(varies_, presence(tangents_))](const Tensors& all,
                                                                       const Tangents& some) {
      Tangents of_state(varies.size());
      for (std::size_t i = 0, next = 0; i < varies.size(); ++i) {
        if (varies[i]) of_state[i] = some[next++];
      }
      return chosen(given, reversal.cotangents(count_in(all), first(size, after(1, all)),
                                               after(1 + size, all), of_state));
    };
    const Tensors found =
        apply_linear(std::move(map), joined(fixed, outcome.checkpoints), present(tangents_));
    return {{}, outcome.last_state, spread(varies, found)};
  }

  Iteration iteration_;
  std::size_t parts_;
  Tensor count_;
  Tensors arguments_;
  Tangents tangents_;
  std::vector<bool> varies_;
};

Tangents branch_tangents(const ControlPtr& control, const Forward& call) {
  const std::vector<bool> varies = presence(call.tangents);
  std::vector<bool> gives = reached(control->bodies[0], varies, Flow::tangents);
  for (std::size_t i = 0; const bool flag : reached(control->bodies[1], varies, Flow::tangents)) {
    if (flag) gives[i] = true;
    ++i;
  }
  /// `work` of the function of the branch that is taken.
  const auto in_branch = [=](const Tensors& operands, const auto& work) {
    const auto side = [&](const graph::Body& body) {
      return [&](const Tensors& /*none*/) {
        return work([&](const Tensors& given) { return chosen(gives, call_body(body, given)); });
      };
    };
    return cond(operands[0], side(control->bodies[0]), side(control->bodies[1]));
  };
  LinearMap map{"cond", chosen(gives, graph::types_of(nodes_of(call.results))), {}, {}};
  if (map.results.empty()) return {};
  map.forward = [=](const Tensors& operands, const Tensors& tangents) {
    return in_branch(operands, [&](const TensorFunction& branch) {
      Forward own{operands, {}, spread(varies, tangents)};
      const Tangents found = push_forward(branch, own);
      return fitted_or_zeros(found, own.results);
    });
  };
  map.transposed = [=](const Tensors& operands, const Tangents& cotangents) {
    return in_branch(operands, [&](const TensorFunction& branch) {
      return pull_back(branch, operands, varies, cotangents);
    });
  };
  return spread(gives, apply_linear(std::move(map), call.operands, present(call.tangents)));
}

}  // namespace

Tangents control_tangents(const ControlPtr& control, Forward& call) {
  if (dynamic_cast<const graph::Cond*>(control.get()) != nullptr) {
    return branch_tangents(control, call);
  }
  const LoopDerivative derivative(control, call);
  const Forward last = derivative.any();
  if (!last.results.empty()) call.results = derivative.iteration().results(last.results);
  return derivative.iteration().results(last.tangents);
}

}  // namespace tilery::ops
