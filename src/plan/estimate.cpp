#include "plan/estimate.h"

#include <algorithm>

#include "core/checked.h"

namespace tilery::plan {
namespace {

constexpr double load_cost = 1;
constexpr double gather_cost = 12;
/// A trip to memory and back takes as long as dozens of additions.
constexpr double store_cost = 48;
constexpr double launch_cost = 2000;
/// An expanding value is stored only if it is small for any machine and would otherwise be
/// computed many times over, as a matrix product is that feeds another.
constexpr std::int64_t max_reused_expansion = 1 << 22;
constexpr double min_reuses = 8;

/// The distinct elements of a view, at most: broadcasts and windows add none.
std::int64_t distinct_elements(const Shape& shape, const Strides& strides, std::int64_t size) {
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    span = saturating_add(span, saturating_mul(shape[axis] - 1, std::abs(strides[axis])));
  }
  return std::min(span, size);
}

}  // namespace

std::vector<Estimate> estimate(const graph::Function& function) {
  const auto& entries = function.entries;
  std::int64_t largest_output = 0;
  for (const int root : function.results) {
    largest_output = std::max(largest_output, entries[root].node->size);
  }
  std::vector<Estimate> estimates(entries.size());
  std::vector<std::int64_t> source_size(entries.size(), 1);
  for (int i = 0; i < std::ssize(entries); ++i) {
    const auto& [node, definition, first_edge] = entries[i];
    const auto size = static_cast<double>(std::max<std::int64_t>(node->size, 1));
    const auto* reduce = definition->as<graph::Reduce>();
    double& cost = estimates[i].cost;
    if (const auto* stored = definition->as<graph::Stored>()) {
      cost = load_cost;
      source_size[i] = distinct_elements(node->shape, stored->strides, node->size);
    } else if (const auto* elementwise = definition->as<graph::Elementwise>()) {
      cost = elementwise->function->cost;
    } else if (definition->stores_first_input()) {
      cost = definition->as<graph::Gather>() != nullptr ? gather_cost : load_cost;
    } else if (!definition->is_fusable() || definition->as<graph::Parameter>() != nullptr) {
      cost = load_cost;
      source_size[i] = node->size;
      continue;
    }
    const int table = definition->stores_first_input() ? function.inputs(i)[0] : -1;
    for (const int input : function.inputs(i)) {
      const double share = static_cast<double>(entries[input].node->size) / size;
      if (reduce != nullptr) {
        const auto fields = static_cast<double>(definition->inputs.size());
        cost += share * (estimates[input].cost + scalar::cost(reduce->reducer->merge) / fields);
      } else if ((share >= 1 && input != table) || definition->as<graph::Concat>() != nullptr) {
        cost += std::min(share, 1.0) * estimates[input].cost;
      }
      source_size[i] = definition->as<graph::Concat>() != nullptr
                           ? saturating_add(source_size[i], source_size[input])
                           : std::max(source_size[i], source_size[input]);
    }
    // Shared inputs count once for each path, which may be exponentially many.
    constexpr double prohibitive = 1e30;
    cost = std::min(cost, prohibitive);
    estimates[i].is_expanding =
        graph::is_expanding(node->size, std::max(source_size[i], largest_output));
  }
  return estimates;
}

bool is_worth_storing(const Estimate& estimate, std::int64_t size, double evaluations) {
  const auto elements = static_cast<double>(size);
  const double saved = (evaluations - elements) * estimate.cost;
  const bool is_affordable = !estimate.is_expanding ||
                             (size <= max_reused_expansion && evaluations >= min_reuses * elements);
  return is_affordable && saved > evaluations * reload_cost + elements * store_cost + launch_cost;
}

}  // namespace tilery::plan
