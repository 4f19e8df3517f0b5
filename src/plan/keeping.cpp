#include "plan/keeping.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "plan/estimate.h"

namespace tilery::plan {
namespace {

using graph::Function;

/// Each new part of a pending value that is read needs a plan of its own.
constexpr double launches_per_plan = 10;
/// Up to this, redoing elementwise steps is faster than a pass that writes their result.
constexpr double max_redone_state_cost = 12;
/// A sum of stored terms may round otherwise than one of fused terms. So that a sum which is read
/// a few times keeps its bits, what it has read is kept only after so many times its price.
constexpr double summed_patience = 8;
/// Of an expanding value. Fresh memory for a larger one costs more than most would save.
constexpr std::int64_t max_kept_expansion = 1 << 24;

/// What an entry's consumers make of it.
struct Demand {
  bool is_result = false;
  /// Whether it can be asked for after this evaluation.
  bool survives = false;
  /// Whether what they read of it is written to memory in any case.
  bool is_stored = false;
  /// Whether it is fused into a reduction of floats.
  bool is_summed = false;
};

void pass_on(const Function& function, int entry, const Demand& demand, std::span<Demand> demands) {
  const bool is_view = function.as<graph::View>(entry) != nullptr;
  const auto* call = function.as<graph::Call>(entry);
  const bool is_run_apart = call != nullptr && !function.definition(entry).is_item_program;
  for (const int input : function.inputs(entry)) {
    Demand& below = demands[input];
    below.survives |= demand.survives && !demand.is_result;
    below.is_summed |= (demand.is_summed && function.definition(entry).is_fusable()) ||
                       (function.as<graph::Reduce>(entry) != nullptr &&
                        kind_of(function.node(input).dtype) >= Kind::real);
    below.is_stored |=
        (is_view && demand.is_stored) || (is_run_apart && !call->op->overwrites_operands()) ||
        (function.definition(entry).stores_first_input() && input == function.inputs(entry)[0]);
  }
}

/// What lies between an entry and memory.
struct Origin {
  bool is_elementwise = true;
  /// What is broadcast from reductions of rows shares their pass.
  bool reduces_rows = false;
};

Origin origin_of(const Function& function, int entry, std::span<const Origin> earlier) {
  Origin origin;
  const auto* reduce = function.as<graph::Reduce>(entry);
  const std::int64_t size = function.node(entry).size;
  for (const int input : function.inputs(entry)) {
    const graph::Node& node = function.node(input);
    origin.is_elementwise &=
        function.as<graph::Elementwise>(entry) && earlier[input].is_elementwise;
    origin.reduces_rows |=
        (reduce != nullptr && size > 1 && reduce->reduces(node.shape.size() - 1)) ||
        (earlier[input].reduces_rows && node.size == size);
  }
  return origin;
}

class Judge {
 public:
  Judge(const Function& function, double uses, const schedule::Tuning& tuning)
      : function_(function),
        uses_(uses),
        tuning_(tuning),
        estimates_(estimate(function, tuning)),
        shares_(needed_shares(function)) {
    for (int entry = 0; entry < function.size(); ++entry) {
      origins_.push_back(origin_of(function, entry, origins_));
      if (was_evaluated(entry)) evaluated_.push_back(function.node(entry).signature);
    }
    std::ranges::sort(evaluated_);
    for (const int result : function.results) {
      largest_result_ = std::max(largest_result_, function.node(result).size);
    }
  }

  /// What it cost this time, if it is not kept. Never 0, which means that it was not evaluated.
  double charge(int entry, const Demand& demand) const {
    return rent(entry, demand) +
           (is_needed_whole(entry) ? 1 : launches_per_plan * tuning_.launch_cost);
  }

  bool should_keep(int entry, const Demand& demand) const {
    const graph::Definition& definition = function_.definition(entry);
    const double spent = definition.spent;
    if (!definition.is_fusable() || std::isinf(spent)) return true;
    // One run serves all the results of a call.
    if (definition.as<graph::Result>() != nullptr &&
        function_.as<graph::Call>(function_.inputs(entry)[0])->results) {
      return true;
    }
    if (demand.is_stored && is_needed_whole(entry)) return true;
    const std::int64_t elements = function_.node(entry).size;
    const bool is_vast = graph::is_vast(elements, definition);
    if ((is_needed_whole(entry) || !is_vast) && is_costly_state(entry)) return true;
    const bool is_doubtful = spent == 0 && uses_ < 1;
    if (is_vast ||
        (estimates_[entry].is_expanding && (spent == 0 || elements > max_kept_expansion)) ||
        (is_doubtful && origins_[entry].reduces_rows && elements < largest_result_)) {
      return false;
    }
    const double saved = rent(entry, demand) * (is_doubtful ? uses_ : std::max(uses_, 1.0));
    const double rest = (1 - shares_[entry]) * size(entry) * estimates_[entry].cost;
    const double patience = demand.is_summed && spent > 0 && uses_ < 1 ? summed_patience : 1;
    return spent + saved >= patience * (rest + trip_cost(entry) + tuning_.launch_cost);
  }

 private:
  double size(int entry) const { return static_cast<double>(function_.node(entry).size); }

  bool is_needed_whole(int entry) const { return shares_[entry] >= 0.5; }

  /// What computing it costs beyond reading it.
  double rent(int entry, const Demand& demand) const {
    const double each = std::max<double>(estimates_[entry].cost - reload_cost, 0);
    return shares_[entry] * (size(entry) * each + (demand.is_stored ? trip_cost(entry) : 0));
  }

  /// To memory and back.
  double trip_cost(int entry) const {
    return 2 * tuning_.byte_cost * static_cast<double>(function_.node(entry).bytes());
  }

  bool was_evaluated(int entry) const {
    return function_.as<graph::Stored>(entry) != nullptr || function_.definition(entry).spent > 0;
  }

  /// A loop that reads from each step has evaluated something like it before, and built it on that.
  bool is_costly_state(int entry) const {
    const std::uint64_t signature = function_.node(entry).signature;
    if (!std::ranges::binary_search(evaluated_, signature)) return false;
    if (origins_[entry].is_elementwise && estimates_[entry].cost < max_redone_state_cost)
      return false;
    std::vector<bool> is_below(entry + 1);
    is_below[entry] = true;
    for (int other = entry; other >= 0; --other) {
      if (!is_below[other]) continue;
      if (other < entry && function_.node(other).signature == signature && was_evaluated(other)) {
        return true;
      }
      for (const int input : function_.inputs(other)) is_below[input] = true;
    }
    return false;
  }

  const Function& function_;
  double uses_;
  const schedule::Tuning& tuning_;
  std::vector<Estimate> estimates_;
  std::vector<double> shares_;
  SmallVector<Origin, Function::usual_size> origins_;
  /// Their signatures, in order.
  SmallVector<std::uint64_t, Function::usual_size> evaluated_;
  std::int64_t largest_result_ = 0;
};

bool has_held_values(const Function& function) {
  int count = 0;
  const auto is_held = [&](int entry) {
    return function.holders[entry] > 0 && !function.is_leaf(entry) ? 1 : 0;
  };
  for (int entry = 0; entry < function.size(); ++entry) count += is_held(entry);
  for (const int result : function.results) count -= is_held(result);
  return count > 0;
}

/// The results of `calls` that are alive and pending, and not in `function`.
void add_other_results(const Function& function, std::span<const graph::Call* const> calls,
                       std::vector<graph::NodePtr>& nodes) {
  std::unordered_set<const graph::Node*> inside;
  for (const auto& entry : function.entries) {
    if (entry.definition->as<graph::Result>() != nullptr) inside.insert(entry.node);
  }
  for (const graph::Call* call : calls) {
    for (const auto& weak : *call->results) {
      graph::NodePtr result = weak.lock();
      if (result && !inside.contains(result.get()) && result->definition()->as<graph::Result>()) {
        nodes.push_back(std::move(result));
      }
    }
  }
}

}  // namespace

Keeping::Keeping(const Function& function, double uses, const schedule::Tuning& tuning,
                 std::span<const graph::Node* const> consumed) {
  if (!has_held_values(function)) return;
  const Judge judge(function, uses, tuning);
  SmallVector<Demand, Function::usual_size> demands;
  demands.resize(function.size());
  for (const int result : function.results) demands[result].is_result = true;
  std::vector<const graph::Call*> shared_calls;
  for (int entry = function.size(); entry-- > 0;) {
    if (function.is_leaf(entry)) continue;
    Demand& demand = demands[entry];
    demand.survives |= function.holders[entry] > 0;
    if (std::ranges::count(consumed, &function.node(entry)) > 0) demand.survives = false;
    if (const auto* call = function.as<graph::Call>(entry)) {
      if (demand.survives && call->results) shared_calls.push_back(call);
      demand.survives = false;
    } else if (demand.survives && !demand.is_result && function.as<graph::View>(entry) == nullptr) {
      if (judge.should_keep(entry, demand)) {
        kept_.push_back(function.share(entry));
        demand = {.is_result = true};
      } else {
        rents_.emplace_back(&function.definition(entry), judge.charge(entry, demand));
      }
    }
    pass_on(function, entry, demand, demands);
  }
  if (!shared_calls.empty()) add_other_results(function, shared_calls, kept_);
}

void Keeping::charge() const {
  for (const auto& [definition, rent] : rents_) definition->spent += rent;
}

}  // namespace tilery::plan
