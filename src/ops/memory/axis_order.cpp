#include <algorithm>
#include <numeric>
#include <set>

#include "graph/function.h"
#include "tilery/interop.h"

namespace tilery {
namespace {

/// The axes that have more than one element: the place of any other means nothing.
std::vector<int> long_axes(const Shape& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

/// The long axes of a node that has several, slowest first. Empty if their order is open.
std::vector<int> long_axis_order(const graph::Function& function, int entry,
                                 const std::vector<std::vector<int>>& orders) {
  const auto& [node, definition, first_edge] = function.entries[entry];
  std::vector<int> axes = long_axes(node->shape);
  if (const auto* stored = definition->as<graph::Stored>()) {
    const auto step = [&](int axis) { return std::abs(stored->strides[axis]); };
    std::ranges::stable_sort(axes, std::greater(), step);
    const bool is_borrowed = stored->buffer->origin == runtime::Buffer::Origin::borrowed;
    return is_borrowed && step(axes.back()) != 0 ? axes : std::vector<int>();
  }
  if (definition->as<graph::Elementwise>() == nullptr) return {};
  std::set<std::vector<int>> votes;
  for (const int input : function.inputs(entry)) {
    const Shape& shape = function.entries[input].node->shape;
    if (long_axes(shape).size() < 2) continue;
    if (shape != node->shape) return {};
    votes.insert(orders[input]);
  }
  if (votes.size() > 1) return {};
  return votes.empty() ? axes : *votes.begin();
}

}  // namespace

std::optional<std::vector<int>> borrowed_axis_order(const Tensor& x) {
  std::vector<int> axes(x.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  const std::vector<int> places = long_axes(x.shape());
  if (x.size() == 0 || places.size() < 2) return axes;
  const graph::Function function({&graph::Handle::node(x), 1});
  std::vector<std::vector<int>> orders(function.entries.size());
  for (int entry = 0; entry < std::ssize(orders); ++entry) {
    if (function.entries[entry].node->shape != x.shape()) continue;
    orders[entry] = long_axis_order(function, entry, orders);
  }
  const std::vector<int>& order = orders[function.results[0]];
  if (order.empty()) return std::nullopt;
  for (std::size_t i = 0; i < places.size(); ++i) axes[places[i]] = order[i];
  return axes;
}

}  // namespace tilery
