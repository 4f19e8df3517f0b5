#include "ops/kinks/jets.h"

#include "ops/control/iteration.h"
#include "ops/transforms/forward.h"
#include "tilery/creation.h"

namespace tilery::ops {
namespace {

/// The values, and then the tangents of those that have them in `like`.
Tensors packed(const Jets& jets, const Jets& like) {
  Tensors all = fields_of(jets, &Jet::value);
  for (std::size_t i = 0; i < jets.size(); ++i) {
    const Jet& x = jets[i];
    if (like[i].rate) all = joined(all, fitted_or_zeros({x.rate, x.half_square}, {2, x.value}));
  }
  return all;
}

Jets unpacked(const Tensors& all, const Jets& like) {
  Jets jets;
  for (std::size_t next = like.size(); const Jet& model : like) {
    Jet& x = jets.emplace_back(Jet{all[jets.size()], model.varies});
    if (!model.rate) continue;
    x.rate = all[next++];
    x.half_square = all[next++];
  }
  return jets;
}

/// Lets `jets` vary and have tangents where `others` do. Returns whether that has changed any.
bool widen(Jets& jets, const Jets& others) {
  bool has_changed = false;
  for (std::size_t i = 0; i < jets.size(); ++i) {
    if (others[i].varies) has_changed |= !std::exchange(jets[i].varies, true);
    if (jets[i].rate || !others[i].rate) continue;
    jets[i].rate = jets[i].half_square = zeros_like(jets[i].value);
    has_changed = true;
  }
  return has_changed;
}

Jets branch_jets(const graph::Control& control, const Jets& operands, const JetWalk& walk) {
  const auto branch = [&](int side) {
    return walk([&](const Tensors& x) { return call_body(control.bodies[side], x); }, operands);
  };
  Jets like = branch(0);
  widen(like, branch(1));
  const auto side = [&](int number) {
    return [&, number](const Tensors& /*none*/) { return packed(branch(number), like); };
  };
  return unpacked(cond(operands[0].value, side(0), side(1)), like);
}

Jets loop_jets(const Iteration& iteration, const Jets& operands, const JetWalk& walk) {
  const Tensor& count = operands[0].value;
  const Jets arguments = iteration.arguments(operands, Jet{zeros_like(count)});
  const Jets invariants = after(iteration.state_count(), arguments);
  Jets state = first(iteration.state_count(), arguments);
  const auto step = [&](const Tensors& now) {
    return walk([&](const Tensors& x) { return iteration.step(x); },
                joined(unpacked(now, state), invariants));
  };
  for (bool has_spread = true; has_spread;) {
    has_spread = widen(state, step(parameters_like(packed(state, state))));
  }
  const Tensors last = iteration.repeat(
      count, fields_of(invariants, &Jet::value),
      [&](const Tensors& now) { return packed(step(now), state); }, packed(state, state));
  return iteration.results(unpacked(last, state));
}

}  // namespace

Jets control_jets(const ControlPtr& control, const Jets& operands, const JetWalk& walk) {
  return dynamic_cast<const graph::Loop*>(control.get()) != nullptr
             ? loop_jets(Iteration(control), operands, walk)
             : branch_jets(*control, operands, walk);
}

}  // namespace tilery::ops
