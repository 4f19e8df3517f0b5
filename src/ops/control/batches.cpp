#include "ops/control/iteration.h"
#include "ops/transforms/batching.h"
#include "ops/transforms/substitution.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

/// All have the batch as their first axis.
Tensors chosen_by_item(const Tensor& choice, Tensors if_true, const Tensors& if_false) {
  for (std::size_t i = 0; i < if_true.size(); ++i) {
    if_true[i] = where(with_item_rank(choice, if_true[i].ndim() - 1), if_true[i], if_false[i]);
  }
  return if_true;
}

Tensors batched_branch(const graph::Control& control, const Batch& call) {
  const auto side = [&](const graph::Body& body) {
    return [&](const Tensors& /*none*/) {
      return map_over(call, [&](const Tensors& item) { return call_body(body, item); }).all_whole();
    };
  };
  const auto first_side = side(control.bodies[0]);
  const auto second_side = side(control.bodies[1]);
  return call.is_batched[0] ? chosen_by_item(call.operands[0], first_side({}), second_side({}))
                            : cond(call.operands[0], first_side, second_side);
}

Tensors batched_loop(const Iteration& iteration, const Batch& call) {
  const graph::Body* condition = iteration.loop().condition();
  const std::size_t parts = iteration.state_count();
  const Tensor& count = call.operands[0];
  const Tensor zero = zeros({}, {int64, count.device()});
  const std::vector<bool> settled = iteration.settled(call.is_batched, Flow::values);
  // Whether items end at different steps, so that those that have ended must be held.
  const bool is_ragged =
      condition != nullptr ? reached(*condition, settled, Flow::values)[0] : call.is_batched[0];
  std::vector<bool> is_batched = iteration.arguments(settled, false);
  if (is_ragged) std::fill_n(is_batched.begin(), parts, true);

  const auto state_in = [&](const Batch& batch) {
    return replaced(first(parts, is_batched), first(parts, batch.operands),
                    chosen(first(parts, is_batched), batch.all_whole()));
  };
  const Batch start{iteration.arguments(call.operands, zero),
                    iteration.arguments(call.is_batched, false), call.size};
  const Tensors invariants = after(parts, start.operands);
  const auto batch_at = [&](const Tensors& now) {
    return Batch{joined(first(parts, now), invariants), is_batched, call.size};
  };
  const auto step = [&](const Tensors& now) {
    return state_in(
        map_over(batch_at(now), [&](const Tensors& item) { return iteration.step(item); }));
  };
  const auto is_busy = [&](const Tensors& now) {
    if (condition == nullptr) return now.back() < count;
    const auto goes_on = [&](const Tensors& item) { return Tensors{iteration.goes_on(item)}; };
    return map_over(batch_at(now), goes_on).whole(0);
  };
  const auto any_busy = [&](const Tensors& now) { return any(is_busy(now)); };
  const auto held_step = [&](const Tensors& now) {
    return joined(chosen_by_item(is_busy(now), step(now), now), Tensors{now.back() + 1});
  };
  const Tensors state = state_in(start);
  Tensors last;
  if (is_ragged) {
    last = while_loop(any_busy, held_step, joined(state, Tensors{zero}));
  } else {
    last = condition != nullptr ? while_loop(any_busy, step, state) : loop(count, step, state);
  }
  return iteration.results(first(parts, batch_at(last).all_whole()));
}

}  // namespace

Tensors batched_control(const ControlPtr& control, const Batch& call) {
  const bool is_branch = dynamic_cast<const graph::Cond*>(control.get()) != nullptr;
  return is_branch ? batched_branch(*control, call) : batched_loop(Iteration(control), call);
}

}  // namespace tilery::ops
