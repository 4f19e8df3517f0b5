#include "ops/control/rolling.h"

#include <unordered_map>

#include "graph/control.h"
#include "plan/rolling.h"

namespace tilery::ops {

graph::Nodes rolled_since(std::uint64_t start, graph::Nodes results) {
  using graph::NodePtr;
  if (results.empty()) return results;
  // What came before may be a long graph, and is none of the body's business.
  std::unordered_map<NodePtr, NodePtr> stand_ins;
  std::unordered_map<NodePtr, NodePtr> originals;
  const graph::Function alone(graph::rebuilt_since(start, results, [&](const NodePtr& node) {
    if (node->serial == 0) return node;
    NodePtr& stand_in = stand_ins[node];
    if (!stand_in) originals[stand_in = graph::parameter_like(*node)] = node;
    return stand_in;
  }));
  transform::Steps steps = transform::find_steps(alone);
  const auto function = plan::rolled(alone, steps);
  if (!function) return results;
  return graph::rebuilt_since(start, function->roots(), [&](const NodePtr& node) {
    return originals.contains(node) ? originals[node] : node;
  });
}

}  // namespace tilery::ops
