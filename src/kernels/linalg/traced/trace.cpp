#include "kernels/linalg/traced/trace.h"

#include <algorithm>

#include "core/fail.h"

namespace tilery::linalg {
namespace {

constinit thread_local Trace* current_trace = nullptr;

}  // namespace

Trace::Variable::Variable(scalar::Value initial)
    : value(initial), entry_(current().variables_.insert(current().variables_.end(), this)) {}

Trace::Variable& Trace::Variable::operator=(const Variable& other) {
  if (this != &other) value = other.value;
  return *this;
}

Trace::Variable::~Variable() { current().variables_.erase(entry_); }

Trace::Trace() { current_trace = this; }
Trace::~Trace() { current_trace = nullptr; }
Trace& Trace::current() { return *current_trace; }

void Trace::repeat_while(scalar::Value goes_on, const std::function<scalar::Value()>& step,
                         int usual_steps) {
  loop(goes_on, step, usual_steps, true);
}

void Trace::rarely(scalar::Value condition, const std::function<void()>& work) {
  const auto once = [&] {
    work();
    return condition.like(false);
  };
  loop(condition, once, 0, false);
}

void Trace::loop(scalar::Value goes_on, const std::function<scalar::Value()>& step, int usual_steps,
                 bool holds_still) {
  const std::vector<Variable*> outside(variables_.begin(), variables_.end());
  const auto state_after = [&](scalar::Value first) {
    scalar::Values state{first};
    for (const Variable* variable : outside) state.push_back(variable->value);
    return state;
  };
  const auto assign = [&](const scalar::Values& state) {
    for (std::size_t i = 0; i < outside.size(); ++i) outside[i]->value = state[i + 1];
  };
  const auto take_step = [&](const scalar::Values& state) {
    assign(state);
    const scalar::Value next = step();
    if (!std::ranges::equal(variables_, outside))
      fail<Error>("a traced loop must assign to its variables, and not replace them");
    return state_after(next);
  };
  assign(repeat(state_after(goes_on), take_step, {usual_steps, false}, holds_still));
}

}  // namespace tilery::linalg
