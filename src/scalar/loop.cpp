#include "scalar/loop.h"

#include "scalar/value_ops.h"

namespace tilery::scalar {
namespace {

Values after(Value first, Values rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

Values without_first(const Values& all) { return {all.begin() + 1, all.end()}; }

}  // namespace

Values while_loop(const Values& state, const Condition& condition, const Body& body,
                  const std::optional<Value>& bound, Loop::Length length) {
  if (bound) {
    const auto has_steps_left = [&](const Values& counted) {
      const Value any_left = counted[0] > 0;
      return condition ? any_left & condition(without_first(counted)) : any_left;
    };
    const auto count_down = [&](const Values& counted) {
      return after(counted[0] - 1, body(without_first(counted)));
    };
    return without_first(while_loop(after(*bound, state), has_steps_left, count_down, {}, length));
  }
  const auto tested = [&](const Values& parts) { return after(condition(parts), parts); };
  const Values start = tested(state);
  return without_first(start[0].tracer().repeat(
      start, [&](const Values& parts) { return tested(body(without_first(parts))); }, length));
}

Values rarely(Value condition, const Values& state, const Body& body) {
  const auto once = [&](const Values& parts) {
    return after(condition.like(false), body(without_first(parts)));
  };
  return without_first(condition.tracer().repeat(after(condition, state), once,
                                                 {.usual_steps = 0, .may_be_long = false}));
}

}  // namespace tilery::scalar
