#include "plan/estimate.h"

#include "core/recording.h"
#include "plan/item_program.h"
#include "plan/outline.h"

namespace tilery::plan {
namespace {

constexpr double load_cost = 1;
constexpr double gather_cost = 12;
constexpr double guard_cost = 3;
/// A trip to memory and back takes as long as a hundred additions.
constexpr double store_cost = 120;
constexpr double launch_cost = 2000;
/// An expanding value is stored only if it is small for any machine and would otherwise be
/// computed many times over, as a matrix product is that feeds another.
constexpr std::int64_t max_reused_expansion = 1 << 22;
constexpr double min_reuses = 8;

/// The distinct elements of a view, at most: broadcasts and windows add none.
Integer distinct_elements(const Shape& shape, const Strides& strides, Integer size) {
  Integer span = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    span = saturating_add(span, saturating_mul(tracking::length(shape[axis]) - 1,
                                               absolute(tracking::length(strides[axis]))));
  }
  return min(span, size);
}

/// Plain where it can be, so that a long chain adds nothing to a recording.
Tracked<double> share_of(Integer part, Integer whole) {
  if (whole == 0) return to_double(part);
  return part == whole ? Tracked<double>(1) : to_double(part) / to_double(whole);
}

double item_size(const graph::Node& node, int batch_rank) {
  double size = 1;
  for (const auto extent : std::span(node.shape).subspan(batch_rank)) {
    size *= static_cast<double>(std::int64_t{tracking::length(extent)});
  }
  return size;
}

/// As a roll does. A reshape's divisions mostly cancel.
bool wraps(const graph::Node& node, const graph::View* view) {
  return view != nullptr && view->map.size() == node.shape.size() &&
         !std::ranges::all_of(view->map, &index::Expr::is_affine);
}

}  // namespace

std::vector<Estimate> estimate(const graph::Function& function, const schedule::Tuning& tuning,
                               const std::vector<bool>& are_stored) {
  const auto& entries = function.entries;
  Integer largest_output;
  for (const int root : function.results) {
    largest_output = max(largest_output, tracked_size(*entries[root].node));
  }
  std::vector<Estimate> estimates(entries.size());
  std::vector<Integer> source_size(entries.size(), 1);
  for (int i = 0; i < std::ssize(entries); ++i) {
    const auto& [node, definition, first_edge] = entries[i];
    const Integer size = tracked_size(*node);
    const auto* reduce = definition->as<graph::Reduce>();
    auto& cost = estimates[i].cost;
    if (const auto* stored = definition->as<graph::Stored>()) {
      cost = load_cost;
      source_size[i] = distinct_elements(node->shape, stored->strides, size);
    } else if (const auto* elementwise = definition->as<graph::Elementwise>()) {
      cost = elementwise->function->cost;
    } else if (definition->stores_first_input()) {
      cost = definition->as<graph::Gather>() != nullptr ? gather_cost : load_cost;
    } else if (definition->as<graph::Concat>() != nullptr) {
      cost = guard_cost;
    } else if (wraps(*node, definition->as<graph::View>())) {
      cost = tuning.wrap_cost;
    } else if (definition->is_item_program && definition->as<graph::Call>() != nullptr) {
      cost = item_program_of(function, i)->cost;
    } else if (!definition->is_fusable() || definition->as<graph::Parameter>() != nullptr) {
      cost = load_cost;
      source_size[i] = size;
      continue;
    }
    const int table = definition->stores_first_input() ? function.inputs(i)[0] : -1;
    for (const int input : function.inputs(i)) {
      const auto share = share_of(tracked_size(*entries[input].node), size);
      // A stencil's reads of its neighbours are weighed with all that lies behind them.
      const auto* view = definition->as<graph::View>();
      const bool is_stored = !are_stored.empty() && are_stored[input] &&
                             (view == nullptr || (share == 1 && !wraps(*node, view)));
      const Tracked<double> own = is_stored ? Tracked<double>(reload_cost) : estimates[input].cost;
      if (definition->is_item_program) {
        const bool is_call = definition->as<graph::Call>() != nullptr;
        const int rank = batch_rank_of(function, is_call ? i : input);
        cost +=
            is_call ? own * item_size(*entries[input].node, rank) : own / item_size(*node, rank);
      } else if (reduce != nullptr) {
        const auto fields = static_cast<double>(definition->inputs.size());
        cost += share * (own + scalar::cost(reduce->reducer->merge) / fields);
      } else if ((share >= 1 && input != table) || definition->as<graph::Concat>() != nullptr) {
        cost += min(share, 1.0) * own;
      }
      source_size[i] = definition->as<graph::Concat>() != nullptr
                           ? saturating_add(source_size[i], source_size[input])
                           : max(source_size[i], source_size[input]);
    }
    // Shared inputs count once for each path, which may be exponentially many.
    constexpr double prohibitive = 1e30;
    cost = min(cost, prohibitive);
    estimates[i].is_expanding =
        derive([](auto count, auto scale) { return graph::is_expanding(count, scale); }, size,
               max(source_size[i], largest_output)) != 0;
  }
  return estimates;
}

std::vector<double> needed_shares(const graph::Function& function) {
  std::vector<double> shares(function.size());
  // Views may each read another part. Other consumers mostly read the same.
  std::vector<double> viewed(function.size());
  for (const int result : function.results) shares[result] = 1;
  for (int entry = function.size(); entry-- > 0;) {
    const double share = shares[entry] = std::clamp(viewed[entry], shares[entry], 1.0);
    for (const int input : function.inputs(entry)) {
      if (function.as<graph::View>(entry) != nullptr) {
        viewed[input] += share * static_cast<double>(function.node(entry).size) /
                         static_cast<double>(function.node(input).size);
      } else {
        shares[input] =
            function.definition(entry).is_fusable() ? std::max(shares[input], share) : 1;
      }
    }
  }
  return shares;
}

bool is_worth_storing(const Estimate& estimate, Integer size, Tracked<double> evaluations) {
  const auto elements = to_double(size);
  if (evaluations <= elements) return false;
  const auto saved = (evaluations - elements) * estimate.cost;
  const bool is_affordable = !estimate.is_expanding ||
                             (size <= max_reused_expansion && evaluations >= min_reuses * elements);
  return is_affordable && saved > evaluations * reload_cost + elements * store_cost + launch_cost;
}

}  // namespace tilery::plan
