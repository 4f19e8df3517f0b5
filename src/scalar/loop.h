#pragma once

#include <functional>
#include <optional>

#include "scalar/tracer.h"

// Control flow in traced programs. Each function is called once, and may use any value from
// outside. Only the state comes out: the other values that they make must not outlive them.
namespace tilery::scalar {

using Condition = std::function<Value(const Values& state)>;
using Body = std::function<Values(const Values& state)>;

/// The state after `body` has replaced it for as long as `condition` held, and at most `bound`
/// times. That is an integer, and no literal. `condition`, which may be empty, is called twice.
Values while_loop(const Values& state, const Condition& condition, const Body& body,
                  const std::optional<Value>& bound = {}, Loop::Length length = {});

/// `body(state)` where `condition` holds, and else `state`. The work is skipped if no lane needs
/// it.
Values rarely(Value condition, const Values& state, const Body& body);

}  // namespace tilery::scalar
