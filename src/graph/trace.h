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

  /// Up to so many entries, tracing allocates nothing.
  static constexpr std::size_t usual_size = 16;

  /// The roots must outlive the trace.
  explicit Trace(std::span<const NodePtr> roots);

  std::span<const int> inputs(int entry) const {
    return std::span(edges).subspan(entries[entry].first_edge,
                                    entries[entry].definition->inputs.size());
  }

  /// Each buffer below the roots, once.
  std::vector<const runtime::Buffer*> buffers() const;

  SmallVector<Entry, usual_size> entries;
  SmallVector<int, 2 * usual_size> edges;
  /// The entry of each root.
  SmallVector<int, usual_size> roots;
};

/// Whether computing `node` reads a buffer that overlaps `memory`.
bool reads(const NodePtr& node, const runtime::Buffer& memory);

}  // namespace tilery::graph
