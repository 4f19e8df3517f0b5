#include "ops/control/iteration.h"
#include "ops/control/stacks.h"
#include "ops/transforms/annotations.h"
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

/// `batch`, for a body whose results count only for the items that are `active`. A product would
/// spread the NaN of another item to the derivatives, so the others follow one that is active.
Batch only_for(const Tensor& active, const graph::Body& body, Batch batch) {
  const auto mixes = [](const graph::Function::Entry& entry) {
    return entry.definition->as<graph::Call>() != nullptr && !is_elementwise(*entry.definition);
  };
  if (std::ranges::none_of(batch.operands, is_differentiated) ||
      std::ranges::none_of(body.function.entries, mixes)) {
    return batch;
  }
  const Tensor leader = argmax(active);
  for (std::size_t i = 0; i < batch.operands.size(); ++i) {
    Tensor& x = batch.operands[i];
    if (batch.is_batched[i]) {
      x = where(with_item_rank(active, x.ndim() - 1), x, item_of(stop_gradient(x), leader));
    } else if (is_differentiated(x)) {
      x = where(any(active), x, stop_gradient(x));
    }
  }
  return batch;
}

Tensors batched_branch(const graph::Control& control, const Batch& call) {
  const Tensor& choice = call.operands[0];
  const auto side = [&](bool holds) {
    return [&, holds](const Tensors& /*none*/) {
      const graph::Body& body = control.bodies[holds ? 0 : 1];
      const Batch own = call.is_batched[0] ? only_for(holds ? choice : ~choice, body, call) : call;
      return map_over(own, [&](const Tensors& item) { return call_body(body, item); }).all_whole();
    };
  };
  return call.is_batched[0] ? chosen_by_item(choice, side(true)({}), side(false)({}))
                            : cond(choice, side(true), side(false));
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
  const auto step_of = [&](const Batch& batch) {
    return state_in(map_over(batch, [&](const Tensors& item) { return iteration.step(item); }));
  };
  const auto step = [&](const Tensors& now) { return step_of(batch_at(now)); };
  const auto is_busy = [&](const Tensors& now) {
    if (condition == nullptr) return now.back() < count;
    const auto goes_on = [&](const Tensors& item) { return Tensors{iteration.goes_on(item)}; };
    return map_over(batch_at(now), goes_on).whole(0);
  };
  const auto any_busy = [&](const Tensors& now) { return any(is_busy(now)); };
  const auto held_step = [&](const Tensors& now) {
    const Tensor busy = is_busy(now);
    const Tensors next = step_of(only_for(busy, iteration.loop().step(), batch_at(now)));
    return joined(chosen_by_item(busy, next, now), Tensors{now.back() + 1});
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
