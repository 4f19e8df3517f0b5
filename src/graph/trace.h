#pragma once

#include <span>
#include <vector>

#include "graph/node.h"

namespace tilery::graph {

/// The graph below some roots at one moment, inputs first. Other threads may go on evaluating its
/// nodes; the trace keeps what it saw alive.
struct Trace {
  struct Entry {
    const Node* node;
    DefinitionPtr definition;
    /// Where its inputs begin in `edges`.
    int first_edge;
  };

  /// The roots must outlive the trace.
  explicit Trace(std::span<const NodePtr> roots);

  std::span<const int> inputs(int entry) const {
    return std::span(edges).subspan(entries[entry].first_edge,
                                    entries[entry].definition->inputs.size());
  }

  /// Each buffer below the roots, once.
  std::vector<const runtime::Buffer*> buffers() const;

  std::vector<Entry> entries;
  std::vector<int> edges;
  /// The entry of each root.
  std::vector<int> roots;
};

/// Whether computing `node` reads a buffer that overlaps `memory`.
bool reads(const NodePtr& node, const runtime::Buffer& memory);

}  // namespace tilery::graph
