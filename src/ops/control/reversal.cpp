#include "ops/control/reversal.h"

#include <cmath>

#include "core/checked.h"
#include "ops/build.h"
#include "ops/control/stacks.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/reverse.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

/// If all states would take more, about the square root of them are kept.
constexpr std::int64_t max_kept_bytes = 1 << 27;
/// Up to so many steps are written one by one, so that no state is copied to a stack.
constexpr std::int64_t max_spelled_out_steps = 64;
/// An unknown count gets three levels with so many slots. Past their product, the last repeats
/// work.
constexpr std::int64_t slots_for_unknown = 16;

Tensor as_count(const Operand& count, const Tensor& beside) {
  return to_tensor("loop", count, int64, beside.device());
}

/// Else the planner would keep values from within the steps, or redo the steps for each use.
Tensors all_stored(Tensors tensors) {
  for (Tensor& x : tensors) x = materialize(x);
  return tensors;
}

const std::int64_t* known(const Operand& count) {
  return count.scalar() != nullptr ? std::get_if<std::int64_t>(&count.scalar()->value()) : nullptr;
}

}  // namespace

Reversal::Reversal(Iteration iteration, std::vector<bool> varies, const Operand& count,
                   const Tensors& arguments)
    : iteration_(std::move(iteration)),
      varies_(std::move(varies)),
      is_count_known_(known(count) != nullptr) {
  if (!is_count_known_) {
    constexpr std::int64_t slots = slots_for_unknown;
    levels_ = {{slots, slots * slots}, {slots, slots}, {slots, 1}};
    return;
  }
  const std::int64_t steps = *known(count);
  std::int64_t bytes = 0;
  for (const Tensor& x : first(iteration_.state_count(), arguments)) {
    bytes = saturating_add(bytes, graph::Handle::node(x)->bytes());
  }
  const auto root = static_cast<std::int64_t>(std::ceil(std::sqrt(steps)));
  if (saturating_mul(steps, bytes) > max_kept_bytes) {
    levels_ = {{ceil_div(steps, root), root}, {root, 1}};
  } else if (steps > max_spelled_out_steps) {
    levels_ = {{steps, 1}};
  }
}

Reversal::Outcome Reversal::run(std::int64_t count, const Tensors& arguments) const {
  if (levels_.empty()) {
    Outcome outcome{{}, first(iteration_.state_count(), arguments)};
    for (std::int64_t i = 0; i < count; ++i) {
      outcome.checkpoints = joined(std::move(outcome.checkpoints), outcome.last_state);
      outcome.last_state = all_stored(iteration_.step(with_state(outcome.last_state, arguments)));
    }
    return outcome;
  }
  const Level& level = levels_[0];
  Outcome outcome = checkpointed(level, cuts_of(level, count), arguments);
  outcome.last_state =
      advanced((count - 1) % level.stride + 1, with_state(outcome.last_state, arguments));
  return outcome;
}

Tensors Reversal::cotangents(const Operand& count, const Tensors& arguments,
                             const Tensors& checkpoints, const Tangents& of_state) const {
  Tensors totals = chosen(varies_, fitted_or_zeros(of_state, arguments));
  if (!levels_.empty()) return stretches_back(0, count, arguments, totals, checkpoints);
  const std::size_t parts = iteration_.state_count();
  for (Tensors states = checkpoints; !states.empty(); states.resize(states.size() - parts)) {
    totals =
        all_stored(step_back(with_state(after(states.size() - parts, states), arguments), totals));
  }
  return totals;
}

Reversal::Cuts Reversal::cuts_of(const Level& level, const Operand& count) const {
  if (const std::int64_t* steps = known(count)) return {level.stride, (*steps - 1) / level.stride};
  const Tensor before_last = *count.tensor() - 1;
  if (is_count_known_) return {level.stride, floor_divide(before_last, level.stride)};
  const Tensor stride = maximum(floor_divide(before_last, level.slots) + 1, level.stride);
  return {stride, floor_divide(before_last, stride)};
}

Tensors Reversal::advanced(const Operand& count, const Tensors& arguments) const {
  if (known(count) != nullptr && *known(count) == 1) return iteration_.step(arguments);
  const auto step = [&](const Tensors& now) { return iteration_.step(with_state(now, arguments)); };
  return loop(count, step, first(iteration_.state_count(), arguments));
}

Reversal::Outcome Reversal::checkpointed(const Level& level, const Cuts& cuts,
                                         const Tensors& arguments) const {
  const std::size_t parts = iteration_.state_count();
  Tensors all = first(parts, arguments);
  for (std::size_t i = 0; i < parts; ++i) all.push_back(stack_of(level.slots, arguments[i]));
  all.push_back(as_count(1, arguments[0]));
  const auto stretch = [&](const Tensors& now) {
    Tensors next = advanced(cuts.stride, with_state(first(parts, now), arguments));
    for (std::size_t i = 0; i < parts; ++i) {
      next.push_back(with_item(now[parts + i], now.back(), next[i]));
    }
    return joined(next, Tensors{now.back() + 1});
  };
  all = loop(cuts.later, stretch, all);
  return {first(parts, after(parts, all)), first(parts, all)};
}

Tensors Reversal::stretches_back(std::size_t level, const Operand& count, const Tensors& arguments,
                                 const Tensors& totals, Tensors checkpoints) const {
  const bool is_last = level == levels_.size();
  if (is_last && is_count_known_) return step_back(arguments, totals);
  const Cuts cuts = is_last ? Cuts{1, *count.tensor() - 1} : cuts_of(levels_[level], count);
  if (!is_last && checkpoints.empty()) {
    checkpoints = checkpointed(levels_[level], cuts, arguments).checkpoints;
  }
  const auto stretch = [&](const Tensors& now) {
    const Tensor& number = now[0];
    const Tensors earlier = [&] {
      if (is_last)
        return step_back(with_state(advanced(number, arguments), arguments), after(1, now));
      Tensors state;
      for (const Tensor& stack : checkpoints) state.push_back(item_of(stack, number));
      const Tensor steps = minimum(cuts.stride, subtract(count, multiply(number, cuts.stride)));
      return stretches_back(level + 1, steps, with_state(state, arguments), after(1, now));
    }();
    return joined(Tensors{number - 1}, earlier);
  };
  const Tensor last = as_count(cuts.later, arguments[0]);
  const Operand stretches =
      known(cuts.later) != nullptr ? Operand(*known(cuts.later) + 1) : last + 1;
  return after(1, loop(stretches, stretch, joined(Tensors{last}, totals)));
}

Tensors Reversal::step_back(const Tensors& arguments, const Tensors& totals) const {
  const std::vector<bool> of_state = first(iteration_.state_count(), varies_);
  Tensors earlier = pull_back([&](const Tensors& given) { return iteration_.step(given); },
                              arguments, varies_, spread(of_state, totals));
  for (std::size_t i = std::ranges::count(of_state, true); i < totals.size(); ++i) {
    earlier[i] = totals[i] + earlier[i];
  }
  return earlier;
}

Tensors Reversal::with_state(const Tensors& state, const Tensors& arguments) const {
  return joined(state, after(iteration_.state_count(), arguments));
}

}  // namespace tilery::ops
