#include "tilery/tape.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ops/array/base.h"
#include "ops/build.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/pauses.h"
#include "ops/transforms/recording.h"
#include "ops/transforms/trace.h"

namespace tilery {

using graph::Handle;
using graph::NodePtr;
using ops::Base;

/// Its inputs are borrowed for a while, so what is read from them is a copy.
class TapeScope final : public ops::KnownValues {
 public:
  using KnownValues::KnownValues;

  NodePtr with_values(const NodePtr& node) override {
    const Tensor value = Handle::wrap(KnownValues::with_values(node));
    const bool is_borrowed = Handle::node(value)->definition()->reads_foreign_memory;
    const bool is_new = ops::is_traced(Handle::wrap(node)) && !ops::is_traced(value);
    return Handle::take(is_borrowed && is_new ? unshared({value})[0] : value);
  }
};

namespace {

/// Calls `visit` with each of `roots` and of their steps' inputs that is no step.
void for_each_leaf(const ops::Tensors& roots, const std::function<void(const NodePtr&)>& visit) {
  const auto look_at = [&](const NodePtr& node) {
    const graph::DefinitionPtr definition = node->definition();
    if (!definition->is_traced || definition->inputs.empty()) visit(node);
  };
  for (const Tensor& x : roots) look_at(Handle::node(x));
  for (const ops::Step& step : ops::traced_since(0, roots)) {
    std::ranges::for_each(step.definition->inputs, look_at);
  }
}

/// Of a tensor that may be a view with more elements than its source has.
Tensor lasting_copy(const NodePtr& node) {
  const graph::DefinitionPtr definition = node->definition();
  if (definition->as<graph::View>() == nullptr || node->size <= definition->inputs[0]->size) {
    return unshared({Handle::wrap(node)})[0];
  }
  return ops::make_operation(node->shape, node->dtype, definition->operation,
                             std::array{lasting_copy(definition->inputs[0])});
}

const ops::Tie* tie_of(const Array& x) {
  return Base::of(x) != nullptr ? Base::of(x)->tie() : nullptr;
}

}  // namespace

struct Tape::State {
  std::uint64_t time = Base::clock();
  ops::Substitution primal{0, {}, {}};
  std::optional<TapeScope> scope{std::in_place, primal};
  /// Those that were waiting when it was stopped.
  std::vector<ops::Check> checks;
  ops::Tensors inputs;
  std::vector<bool> varies;
  std::unordered_map<NodePtr, std::size_t> numbers;

  std::optional<std::size_t> number_of(const Tensor& x) const {
    const auto found = numbers.find(Handle::node(x));
    return found != numbers.end() ? std::optional(found->second) : std::nullopt;
  }
};

Tape::Tape() : state_(std::make_unique<State>()) {}
Tape::~Tape() = default;

Tensor Tape::add_input(const Tensor& value, bool varies) {
  State& state = *state_;
  const Tensor& input = state.inputs.emplace_back(ops::parameters_like({value})[0]);
  state.numbers[Handle::node(input)] = state.varies.size();
  state.varies.push_back(varies);
  state.primal.set({Handle::node(input), nullptr}, {value});
  if (varies && state.scope) state.scope->add_varying(input);
  return input;
}

std::optional<std::size_t> Tape::input_in(const Array& x) const {
  const Base* base = Base::of(x);
  return base != nullptr ? state_->number_of(base->pending()) : std::nullopt;
}

std::optional<std::size_t> Tape::input_behind(const Array& x) const {
  const Base* base = Base::of(x);
  if (base == nullptr) return std::nullopt;
  return state_->number_of(ops::before_overwriting(base->pending()));
}

bool Tape::varies(const Array& x) {
  return x.layout().size() > 0 && state_->scope.value().varies(x.glance());
}

bool Tape::is_innermost() const {
  return state_->scope && exec::Capturing::current() == &*state_->scope;
}

std::vector<Array> Tape::pending() const {
  for (const auto& base : Base::newer_than(state_->time)) base->drop_idle_tie();
  std::vector<Array> arrays;
  ops::Tensors values;
  for (const auto& base : Base::newer_than(state_->time)) {
    if (!ops::is_traced(base->pending())) continue;
    arrays.push_back(base->array());
    values.push_back(base->pending());
  }
  // The others are another thread's, or have outlived a function.
  std::unordered_set<NodePtr> foreign;
  for_each_leaf(values, [&](const NodePtr& leaf) {
    if (ops::is_traced(Handle::wrap(leaf)) && !state_->numbers.contains(leaf)) foreign.insert(leaf);
  });
  const auto is_foreign = [&](const NodePtr& node) { return foreign.contains(node); };
  for (const auto& [node, definition] : ops::traced_since(0, values)) {
    if (std::ranges::any_of(definition->inputs, is_foreign)) foreign.insert(node);
  }
  std::erase_if(arrays, [&](const Array& x) { return is_foreign(Handle::node(x.memory())); });
  return arrays;
}

std::pair<Recording, std::vector<std::size_t>> Tape::record(const std::vector<Array>& results) {
  State& state = *state_;
  Recording::State function;
  function.checks = std::exchange(state.scope ? state.scope->checks : state.checks, {});
  for (const Array& x : results) function.results.push_back(x.memory());
  const ops::Differentiating again;
  const ops::Tensors roots = ops::with_checks(function.results, function.checks);
  std::set<std::size_t> used;
  ops::Substitution closed(0, {}, {});
  bool has_copies = false;
  for_each_leaf(roots, [&](const NodePtr& leaf) {
    const graph::DefinitionPtr definition = leaf->definition();
    const auto number = state.number_of(Handle::wrap(leaf));
    // An input that has been read has its values, and is a constant from then on.
    if (number && definition->is_traced) {
      used.insert(*number);
    } else if (definition->reads_foreign_memory && !closed.knows(leaf)) {
      closed.set({leaf, nullptr}, {lasting_copy(leaf)});
      has_copies = true;
    }
  });
  if (has_copies) {
    function.results = closed(function.results);
    for (ops::Check& check : function.checks) {
      check = {closed({check.failed})[0], closed({check.witness})[0], check.raise};
    }
  }
  if (used.empty()) used.insert(0);
  for (const std::size_t number : used) function.operands.push_back(state.inputs.at(number));
  return {Recording(std::make_shared<const Recording::State>(std::move(function))),
          {used.begin(), used.end()}};
}

void Tape::check() {
  if (state_->scope) state_->scope->make_checks();
}

void Tape::stop() {
  if (!state_->scope) return;
  state_->checks = std::move(state_->scope->checks);
  state_->scope.reset();
}

void Tape::release() const {
  for (const auto& base : Base::newer_than(state_->time)) {
    base->drop_tie();
    const auto number = state_->number_of(base->pending());
    if (!number || state_->varies[*number] || base.use_count() == 1) continue;
    base->replace(unshared({state_->primal.value_of(Handle::node(base->pending()))})[0], false);
  }
}

std::optional<Array> Tape::whole(const Array& x) {
  Base* const base = Base::of(x);
  if (base == nullptr || x.layout().size() == 0 || base->home() || base->is_lent()) {
    return std::nullopt;
  }
  return base->array();
}

bool Tape::was_written(const Array& x) {
  return Base::of(x) != nullptr && Base::of(x)->was_written();
}

void Tape::replace(const Array& whole, const Tensor& value, bool is_changed) {
  Base::of(whole)->replace(value, is_changed);
}

Array Tape::detached(const Array& x) {
  // One that has values may yet be given a derivative by a write.
  const bool may_vary = ops::Differentiating::is_on() && ops::has_tangents(x.dtype()) && whole(x);
  if (!may_vary) return x;
  const Tensor values = stop_gradient(x.glance());
  if (x.access() != Array::Access::immutable) return Base::tied(values, x, {}, true);
  return Array(values, x.layout().order()).with_access(x.access());
}

bool Tape::is_detached_from(const Array& x, const Array& source) {
  const ops::Tie* const tie = tie_of(x);
  return tie != nullptr && x.layout() == tie->part() && tie->is_to(source, {});
}

std::optional<Tape::Origin> Tape::origin_of(const Array& x) {
  if (tie_of(x) == nullptr || x.layout().size() == 0 || x.is_scalar()) return std::nullopt;
  Origin origin{x, {}, false};
  while (const ops::Tie* const tie = tie_of(origin.view)) {
    origin.integers = joined(tie->integers(), origin.integers);
    origin.is_detached |= tie->is_detached();
    origin.view = tie->in_source(origin.view);
  }
  return origin;
}

Tensor Tape::sloped_as(const Tensor& value, const Tensor& other) {
  return ops::overwritten(other, value);
}

void Tape::pause_when(std::add_pointer_t<bool()> is_paused) { ops::is_paused = is_paused; }

void Tape::follow_pause(Array& view) {
  const Base* const base = ops::may_pause() ? Base::of(view) : nullptr;
  if (base == nullptr || view.layout().size() == 0) return;
  // A base that nothing else has is new, and was computed in the pause.
  if (base->weak_from_this().use_count() > 1 && ops::is_held(base->pending())) {
    view = detached(view);
  }
}

Array Tape::for_reading(const Array& x) {
  const bool is_on_tape =
      dynamic_cast<const TapeScope*>(static_cast<ops::CapturedChecks*>(exec::Capturing::current()));
  return is_on_tape ? Array(stop_gradient(x.glance())) : x;
}

}  // namespace tilery
