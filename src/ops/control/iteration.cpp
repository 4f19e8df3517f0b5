#include "ops/control/iteration.h"

#include "ops/transforms/forward.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery::ops {

std::vector<bool> reached(const graph::Body& body, const std::vector<bool>& marked, Flow flow) {
  const graph::Function& function = body.function;
  std::vector<bool> is_reached;
  for (int entry = 0; entry < function.size(); ++entry) {
    const int parameter = body.parameter_numbers[entry];
    const bool passes =
        flow == Flow::values || passes_tangents(function.node(entry), function.definition(entry));
    const auto is_source = [&](int input) -> bool { return is_reached[input]; };
    is_reached.push_back(parameter >= 0
                             ? marked[parameter]
                             : passes && std::ranges::any_of(function.inputs(entry), is_source));
  }
  std::vector<bool> results;
  for (const int entry : function.results) results.push_back(is_reached[entry]);
  return results;
}

Iteration::Iteration(const ControlPtr& control)
    : loop_(std::static_pointer_cast<const graph::Loop>(control)),
      is_numbered_(std::ranges::any_of(loop_->bodies, [](auto& body) { return body.reads(0); })) {}

std::vector<bool> Iteration::settled(std::vector<bool> marked, Flow flow) const {
  marked[0] = false;
  for (std::vector<bool> before; before != marked;) {
    before = marked;
    for (auto place = graph::Loop::first_state;
         const bool flag : reached(loop_->step(), before, flow)) {
      if (flag) marked[place] = true;
      ++place;
    }
  }
  return marked;
}

Tensors Iteration::step(const Tensors& arguments) const {
  const Tensors next = call(loop_->step(), arguments);
  return is_numbered_ ? joined(Tensors{arguments[0] + 1}, next) : next;
}

Tensor Iteration::goes_on(const Tensors& arguments) const {
  return call(*loop_->condition(), arguments)[0];
}

Tensors Iteration::repeat(const Tensor& count, const Tensors& invariants,
                          const TensorFunction& step, const Tensors& state) const {
  if (loop_->condition() == nullptr) return tilery::loop(count, step, state);
  const auto holds = [&](const Tensors& now) {
    return goes_on(joined(first(state_count(), now), invariants));
  };
  return while_loop(holds, step, state);
}

Tensors Iteration::call(const graph::Body& body, const Tensors& arguments) const {
  return call_body(body, is_numbered_ ? arguments : joined(Tensors(1), arguments));
}

}  // namespace tilery::ops
