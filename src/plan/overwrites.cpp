#include "plan/overwrites.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/checked.h"

namespace tilery::plan {
namespace {

using graph::NodePtr;
using graph::Stored;

/// In which order some values must be written.
struct WriteOrder {
  /// For each value. Those with one number need one kernel, since they read what the others
  /// replace.
  std::vector<std::size_t> groups;
  /// For each value, whether it is better computed before any slot is overwritten.
  std::vector<bool> is_early;
  /// What the others read of those slots, other than the elements that they replace.
  std::vector<NodePtr> set_aside;

  WriteOrder(const graph::Function& function, std::span<const Stored> destinations,
             const std::set<int>& slots)
      : groups(destinations.size()) {
    std::iota(groups.begin(), groups.end(), 0);
    std::multimap<int, std::size_t> writers;
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      writers.emplace(place_in_slot(destinations[i]).slot, i);
    }
    std::vector<bool> reads(function.size());
    for (int entry = 0; entry < function.size(); ++entry) {
      const auto* stored = function.as<Stored>(entry);
      reads[entry] = stored != nullptr
                         ? slots.contains(place_in_slot(*stored).slot)
                         : std::ranges::any_of(function.inputs(entry),
                                               [&](int input) { return bool{reads[input]}; });
    }
    const auto writer_in_step = [&](int entry) -> std::optional<std::size_t> {
      const auto* stored = function.as<Stored>(entry);
      if (stored == nullptr || writers.count(place_in_slot(*stored).slot) != 1) return std::nullopt;
      const std::size_t writer = writers.find(place_in_slot(*stored).slot)->second;
      const graph::Type type = function.node(function.results[writer]).type();
      return type == function.node(entry).type() &&
                     lie_alike(type.shape, *stored, destinations[writer])
                 ? std::optional(writer)
                 : std::nullopt;
    };
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      const graph::Node& value = function.node(function.results[i]);
      std::vector<std::size_t> partners;
      std::vector<NodePtr> others;
      std::int64_t other_size = 0;
      for (std::set waiting{function.results[i]}; !waiting.empty();) {
        const int entry = waiting.extract(std::prev(waiting.end())).value();
        if (!reads[entry]) continue;
        const bool is_in_step = function.node(entry).shape == value.shape;
        if (is_in_step && function.as<graph::Elementwise>(entry) != nullptr) {
          waiting.insert(function.inputs(entry).begin(), function.inputs(entry).end());
        } else if (const auto writer = is_in_step ? writer_in_step(entry) : std::nullopt) {
          partners.push_back(*writer);
        } else {
          others.push_back(function.share(entry));
          other_size = saturating_add(other_size, others.back()->size);
        }
      }
      const bool overwrites = slots.contains(place_in_slot(destinations[i]).slot);
      is_early.push_back(other_size >= value.size || (!overwrites && partners.empty()));
      if (is_early.back()) continue;
      std::ranges::move(others, std::back_inserter(set_aside));
      for (const std::size_t partner : partners) {
        std::ranges::replace(groups, std::size_t{groups[partner]}, std::size_t{groups[i]});
      }
    }
  }
};

/// Writes `values`, and gives each of `copied` new memory of its own, all from the same state.
void compute_with_copies(Stager& stager, graph::Nodes values, std::vector<Stored> destinations,
                         std::span<const NodePtr> copied) {
  std::set<const graph::Node*> seen;
  const std::size_t first_copy = values.size();
  for (const NodePtr& node : copied) {
    if (!seen.insert(node.get()).second) continue;
    values.push_back(node);
    destinations.push_back(stager.allocate(node->type()));
  }
  stager.compute(graph::Nodes(std::span<const NodePtr>(values)), destinations);
  for (std::size_t i = first_copy; i < values.size(); ++i) {
    values[i]->redefine(values[i]->definition(), std::move(destinations[i]));
  }
}

bool is_one_kernel(const Stager& stager, std::span<const NodePtr> values,
                   const std::vector<Stored>& destinations) {
  graph::Nodes distinct;
  for (const NodePtr& value : values) {
    distinct.push_back(std::ranges::count(distinct, value) > 0 ? graph::twin_of(*value) : value);
  }
  const Target& target = stager.target();
  const FusedJob fused(graph::Function(distinct), destinations, target.backend.pointer_alignment());
  if (!fused.function.is_fusable()) return false;
  const auto plan = target.plan_of(fused.job);
  return plan->steps.size() == 1 && plan->steps[0].launches.size() == 1;
}

}  // namespace

bool lie_alike(const Shape& shape, const Stored& a, const Stored& b) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.byte_offset == b.byte_offset && place_in_slot(a).slot == place_in_slot(b).slot;
}

void compute_over(Stager& stager, graph::Nodes values, std::vector<Stored> destinations,
                  const std::set<int>& slots) {
  WriteOrder order(graph::Function(values), destinations, slots);
  using Group = std::pair<graph::Nodes, std::vector<Stored>>;
  Group early;
  std::map<std::size_t, Group> groups;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool overwrites = slots.contains(place_in_slot(destinations[i]).slot);
    if (order.is_early[i] && overwrites) order.set_aside.push_back(values[i]);
    auto& [nodes, places] = order.is_early[i] && !overwrites ? early : groups[order.groups[i]];
    nodes.push_back(std::move(values[i]));
    places.push_back(std::move(destinations[i]));
  }
  compute_with_copies(stager, std::move(early.first), std::move(early.second), order.set_aside);
  order.set_aside.clear();
  for (auto& [number, group] : groups) {
    auto& [nodes, places] = group;
    if (nodes.size() > 1 && !is_one_kernel(stager, nodes, places)) {
      compute_with_copies(stager, {}, {}, nodes);
    }
    stager.compute(std::move(nodes), std::move(places));
  }
}

}  // namespace tilery::plan
