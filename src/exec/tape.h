#pragma once

#include <cstdint>
#include <vector>

#include "core/immovable.h"
#include "graph/node.h"

// What this thread has written down: pending nodes, and views of memory. A node knows only its
// inputs, so this is the way to what is built on it. It keeps nothing alive.
namespace tilery::exec::tape {

/// False if the tape is off.
bool add(const graph::NodePtr& node);

/// The nodes that are still pending, from `serial` on and in its order.
std::vector<graph::NodePtr> pending_since(std::uint64_t serial);

/// Up to `count` of the latest nodes that are views of `buffer`.
std::vector<graph::NodePtr> recent_views_of(const runtime::Buffer& buffer, std::size_t count);

/// While one exists, this thread's tape is off.
class Off : Immovable {
 public:
  Off();
  ~Off();
};

}  // namespace tilery::exec::tape
