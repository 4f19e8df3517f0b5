#include "plan/keeping.h"

#include <algorithm>
#include <cmath>

#include "plan/estimate.h"

namespace tilery::plan {
namespace {

using graph::Function;

/// Each new part of a pending value that is read needs a plan of its own.
constexpr double launches_per_plan = 50;
/// Up to this, redoing elementwise steps is faster than a pass that writes their result.
constexpr double max_redone_state_cost = 12;

/// What an entry's consumers make of it.
struct Demand {
  /// The part of its elements that they compute.
  double share = 0;
  bool is_result = false;
  /// Whether it can be asked for after this evaluation.
  bool survives = false;
  /// Whether what they read of it is written to memory in any case.
  bool is_stored = false;
};

void pass_on(const Function& function, int entry, const Demand& demand, std::span<Demand> demands) {
  const bool is_view = function.as<graph::View>(entry) != nullptr;
  const auto* call = function.as<graph::Call>(entry);
  for (const int input : function.inputs(entry)) {
    Demand& below = demands[input];
    const double part = static_cast<double>(function.node(entry).size) /
                        static_cast<double>(std::max<std::int64_t>(function.node(input).size, 1));
    below.share +=
        function.definition(entry).is_fusable() ? demand.share * (is_view ? part : 1) : 1;
    below.survives |= demand.survives && !demand.is_result;
    below.is_stored |=
        (is_view && demand.is_stored) || (call != nullptr && !call->op->overwrites_operands()) ||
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
      : function_(function), uses_(uses), tuning_(tuning), estimates_(estimate(function)) {
    for (int entry = 0; entry < function.size(); ++entry) {
      origins_.push_back(origin_of(function, entry, origins_));
      if (was_evaluated(entry)) evaluated_.push_back(function.node(entry).signature);
    }
    std::ranges::sort(evaluated_);
    for (const int result : function.results) {
      largest_result_ = std::max(largest_result_, function.node(result).size);
    }
  }

  /// What computing it costs beyond reading it.
  double rent(int entry, const Demand& demand) const {
    const double each = std::max<double>(estimates_[entry].cost - reload_cost, 0);
    return demand.share * (size(entry) * each + (demand.is_stored ? trip_cost(entry) : 0));
  }

  bool should_keep(int entry, const Demand& demand) const {
    if (!function_.definition(entry).is_fusable()) return true;
    const bool is_needed_whole = demand.share >= 0.5;
    if (is_needed_whole && (demand.is_stored || is_costly_state(entry))) return true;
    const graph::Definition& definition = function_.definition(entry);
    const double spent = definition.spent;
    const bool is_doubtful = spent == 0 && uses_ < 1;
    const std::int64_t elements = function_.node(entry).size;
    const bool is_vast = graph::is_vast(elements, 1);
    if (estimates_[entry].is_expanding && (spent == 0 || is_vast)) return false;
    // What is read from a file need not fit in memory.
    if (is_vast && definition.reads_foreign_memory && std::isfinite(spent)) return false;
    if (is_doubtful && (is_vast || (origins_[entry].reduces_rows && elements < largest_result_)))
      return false;
    const double saved = rent(entry, demand) * (is_doubtful ? uses_ : std::max(uses_, 1.0));
    return spent + saved >= trip_cost(entry) + tuning_.launch_cost;
  }

 private:
  double size(int entry) const { return static_cast<double>(function_.node(entry).size); }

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

/// Those that are alive, and not in `function`.
void add_other_results(const Function& function, const graph::Call& call,
                       std::vector<graph::NodePtr>& nodes) {
  if (!call.results) return;
  for (const auto& weak : *call.results) {
    graph::NodePtr result = weak.lock();
    if (result && result->definition()->as<graph::Result>() != nullptr &&
        std::ranges::count(function.entries, result.get(), &Function::Entry::node) == 0) {
      nodes.push_back(std::move(result));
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
  for (const int result : function.results) demands[result] = {.share = 1, .is_result = true};
  for (int entry = function.size(); entry-- > 0;) {
    if (function.is_leaf(entry)) continue;
    Demand& demand = demands[entry];
    demand.share = std::min(demand.share, 1.0);
    demand.survives |= function.holders[entry] > 0;
    if (std::ranges::count(consumed, &function.node(entry)) > 0) demand.survives = false;
    if (const auto* call = function.as<graph::Call>(entry)) {
      if (demand.survives) add_other_results(function, *call, kept_);
      demand.survives = false;
    } else if (demand.survives && !demand.is_result && function.as<graph::View>(entry) == nullptr) {
      if (judge.should_keep(entry, demand)) {
        kept_.push_back(function.share(entry));
        demand = {.share = 1, .is_result = true};
      } else {
        // Never 0, which means that it was not evaluated.
        const double overhead = demand.share < 0.5 ? launches_per_plan * tuning.launch_cost : 1;
        rents_.emplace_back(&function.definition(entry), judge.rent(entry, demand) + overhead);
      }
    }
    pass_on(function, entry, demand, demands);
  }
}

void Keeping::charge() const {
  for (const auto& [definition, rent] : rents_) definition->spent += rent;
}

}  // namespace tilery::plan
