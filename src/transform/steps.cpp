#include "transform/steps.h"

#include <algorithm>
#include <numeric>

namespace tilery::transform {
namespace {

using graph::Function;

constexpr int min_steps = 3;
/// Fewer operations than this are planned as well whole.
constexpr int min_operations = 6;
constexpr int max_periods_tried = 64;

/// Operations [begin, end) repeat with `period`.
struct Run {
  int begin = 0;
  int end = 0;
  int period = 1;

  int length() const { return end - begin; }
};

/// The longest run within `kinds[begin, end)` that has the middle one in it, not in its last step.
Run run_through_middle(std::span<const std::uint16_t> kinds, int begin, int end) {
  const int middle = std::midpoint(begin, end - 1);
  Run best;
  for (int period = 1, tried = 0; period <= (end - begin) / min_steps; ++period) {
    if (kinds[middle + period] != kinds[middle]) continue;
    if (middle + period < best.end && period % best.period == 0) continue;
    Run run{middle, middle + period, period};
    while (run.begin > begin && kinds[run.begin - 1] == kinds[run.begin - 1 + period]) --run.begin;
    while (run.end < end && kinds[run.end] == kinds[run.end - period]) ++run.end;
    if (run.length() >= min_steps * period && run.length() > best.length()) best = run;
    if (++tried == max_periods_tried) break;
  }
  return best.length() >= min_operations ? best : Run();
}

/// Works on the operations that are no views, since a view of memory leaves no operation.
class LoopFinder {
 public:
  LoopFinder(const Function& function, Steps& steps) : function_(function), steps_(steps) {
    for (int place = 0; place < std::ssize(steps.order); ++place) {
      if (function.as<graph::View>(steps.order[place]) != nullptr) continue;
      places_.push_back(place);
      kinds_.push_back(static_cast<std::uint16_t>(function.node(steps.order[place]).signature));
    }
    search(0, static_cast<int>(kinds_.size()));
  }

 private:
  int entry_of(int operation) const { return steps_.order[places_[operation]]; }
  /// Views belong to the step that reads them.
  int bound_before(int operation) const { return operation == 0 ? 0 : places_[operation - 1] + 1; }

  void search(int begin, int end) {
    if (end - begin < min_operations) return;
    const Run run = run_through_middle(kinds_, begin, end);
    if (run.length() == 0) {
      search(begin, std::midpoint(begin, end));
      return search(std::midpoint(begin, end), end);
    }
    if (needed_until_.empty()) find_uses();
    search(begin, run.begin);
    const int first = run.begin + narrowest_phase(run);
    add_loop({first, run.end, run.period});
    search(run.begin, first);
    for (int step = first; step < run.end; step += run.period) {
      search(step, std::min(step + run.period, run.end));
    }
    search(run.end, end);
  }

  void find_uses() {
    const auto end = static_cast<int>(steps_.order.size());
    steps_.last_use.resize(function_.size());
    for (const int result : function_.results) steps_.last_use[result] = end;
    needed_until_ = steps_.last_use;
    for (int place = end; place-- > 0;) {
      const int entry = steps_.order[place];
      const bool is_view = function_.as<graph::View>(entry) != nullptr;
      for (const int input : function_.inputs(entry)) {
        steps_.last_use[input] = std::max(steps_.last_use[input], place);
        needed_until_[input] =
            std::max(needed_until_[input], is_view ? needed_until_[entry] : place);
      }
    }
    carries_.resize(function_.size());
  }

  /// Judged in the second period, which has steps on both sides.
  int narrowest_phase(const Run& run) const {
    const int second = run.begin + run.period;
    const auto bounds = std::span(places_).subspan(second - 1, run.period);
    // Whole numbers, so that equal sums are equal: each is cut to what no count of them overflows.
    std::vector<std::int64_t> change(run.period + 1);
    for (int operation = run.begin; operation < second + run.period - 1; ++operation) {
      const int entry = entry_of(operation);
      const auto first = std::max(operation + 1 - second, 0);
      const auto last = std::ranges::lower_bound(bounds, needed_until_[entry]) - bounds.begin();
      if (last <= first) continue;
      constexpr std::int64_t most = std::int64_t{1} << 42;
      const bool is_call = function_.as<graph::Call>(entry) != nullptr;
      const auto bytes = is_call ? most : std::min(function_.node(entry).bytes(), most);
      change[first] += bytes;
      change[last] -= bytes;
    }
    std::partial_sum(change.begin(), change.end(), change.begin());
    return static_cast<int>(std::min_element(change.begin(), change.end() - 1) - change.begin());
  }

  void add_loop(const Run& run) {
    Loop loop;
    for (int step = run.begin; step <= run.end; step += run.period) {
      loop.bounds.push_back(bound_before(step));
    }
    const auto order = std::span(steps_.order);
    // A value may skip a step, so the last step is judged with all before it as its past.
    const int judged = loop.bounds.end()[-2];
    for (int place = loop.bounds[0]; place < judged; ++place) {
      carries_[order[place]] = true;
      const bool is_view = function_.as<graph::View>(order[place]) != nullptr;
      const int until = needed_until_[order[place]];
      if (!is_view && until >= judged && until < loop.bounds.back()) note_state(loop, order[place]);
    }
    for (int place = judged; place < loop.bounds.back(); ++place) {
      const int entry = order[place];
      const bool is_stored = !function_.definition(entry).is_fusable();
      if (is_stored) note_state(loop, entry);
      carries_[entry] = std::ranges::any_of(function_.inputs(entry),
                                            [&](int input) { return bool{carries_[input]}; });
      if (!carries_[entry] && !is_stored) continue;
      if (function_.as<graph::Elementwise>(entry) == nullptr) loop.is_elementwise = false;
      for (const int input : function_.inputs(entry)) {
        if (carries_[input] && needed_until_[input] >= loop.bounds.back()) note_state(loop, input);
      }
    }
    for (int place = loop.bounds[0]; place < loop.bounds.back(); ++place) {
      carries_[order[place]] = false;
    }
    if (loop.state_size > 0) steps_.loops.push_back(std::move(loop));
  }

  void note_state(Loop& loop, int entry) const {
    loop.state_size = std::max(loop.state_size, function_.node(entry).size);
  }

  const Function& function_;
  Steps& steps_;
  /// For each operation, its place in the order and the hash of what it is.
  std::vector<int> places_;
  std::vector<std::uint16_t> kinds_;
  /// For each entry, as `Steps::last_use`, but also through its views.
  std::vector<int> needed_until_;
  /// Whether an entry depends on an earlier step of the loop at hand.
  std::vector<bool> carries_;
};

/// A short elementwise function that nothing else holds a part of is one kernel in any case.
bool may_have_loops(const Function& function) {
  int operations = 0;
  int held = 0;
  bool is_elementwise = true;
  for (int entry = 0; entry < function.size(); ++entry) {
    if (function.is_leaf(entry)) continue;
    if (function.as<graph::View>(entry) == nullptr) ++operations;
    if (function.as<graph::Elementwise>(entry) == nullptr) is_elementwise = false;
    if (function.holders[entry] > 0) ++held;
  }
  const bool is_plain = is_elementwise && operations <= Loop::max_short_operations &&
                        held < std::ssize(function.results) + min_steps;
  return operations >= min_operations && !is_plain;
}

}  // namespace

Steps find_steps(const Function& function) {
  Steps steps;
  if (!may_have_loops(function)) return steps;
  steps.order = written_order(function);
  const LoopFinder finder(function, steps);
  if (steps.loops.empty()) steps.order.clear();
  return steps;
}

std::vector<int> states_of(const Function& function, const Steps& steps, const Loop& loop,
                           int begin, int end, Holders holders) {
  std::vector<int> states;
  // The inputs of what is needed but not stored, as a heap of their serials.
  std::vector<std::uint64_t> passed_on;
  for (int place = end; place-- > begin;) {
    const int entry = steps.order[place];
    const graph::Node& node = function.node(entry);
    bool is_needed =
        steps.last_use[entry] >= end || (holders == Holders::served && function.holders[entry] > 0);
    for (; !passed_on.empty() && passed_on[0] >= node.serial; passed_on.pop_back()) {
      is_needed |= passed_on[0] == node.serial;
      std::ranges::pop_heap(passed_on);
    }
    if (!is_needed) continue;
    const bool is_result = steps.last_use[entry] == std::ssize(steps.order);
    // A small view, such as a point that is logged, would hold all its base.
    const bool is_passed = function.as<graph::View>(entry) != nullptr
                               ? node.size > function.node(function.inputs(entry)[0]).size / 16
                               : function.as<graph::Call>(entry) != nullptr ||
                                     (graph::is_expanding(node.size, loop.state_size) &&
                                      !(is_result && holders == Holders::ignored));
    if (!is_passed) {
      states.push_back(entry);
      continue;
    }
    for (const int input : function.inputs(entry)) {
      passed_on.push_back(function.node(input).serial);
      std::ranges::push_heap(passed_on);
    }
  }
  std::ranges::reverse(states);
  return states;
}

}  // namespace tilery::transform
