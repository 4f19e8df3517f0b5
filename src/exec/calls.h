#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/node.h"

// A call cuts the graph: it runs first, and the planner sees only its stored results.
namespace tilery::exec {

/// Runs every call that `roots` depend on, inputs first. A root that only rearranges a result comes
/// to share its memory.
void run_calls(std::span<const graph::NodePtr> roots);

/// What `run_calls` would leave, without running anything.
struct CallPreview {
  /// A line for each call.
  std::string text;
  /// Fit to be planned, never to be evaluated. Those that would be stored by then are left out.
  std::vector<graph::NodePtr> roots;
};
CallPreview preview_calls(std::span<const graph::NodePtr> roots);

}  // namespace tilery::exec
