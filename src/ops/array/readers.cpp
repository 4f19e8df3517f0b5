#include "ops/array/readers.h"

#include <algorithm>
#include <map>

#include "core/checked.h"
#include "exec/evaluate.h"
#include "graph/function.h"

namespace tilery::ops {
namespace {

using graph::NodePtr;

/// What some nodes read of some buffers.
struct Uses {
  /// The nodes that read any.
  std::vector<NodePtr> readers;
  /// The stored nodes below them, for each buffer.
  std::map<runtime::BufferPtr, std::vector<NodePtr>> leaves;

  Uses(std::span<const NodePtr> roots, std::vector<runtime::BufferPtr> lent) {
    std::ranges::sort(lent);
    const graph::Function function(roots);
    std::vector<bool> reads(function.entries.size());
    const auto note = [&](const NodePtr& node, int entry) {
      const auto* stored = function.entries[entry].definition->as<graph::Stored>();
      if (stored != nullptr && !reads[entry] && std::ranges::binary_search(lent, stored->buffer)) {
        reads[entry] = true;
        leaves[stored->buffer].push_back(node);
      }
      return static_cast<bool>(reads[entry]);
    };
    for (int entry = 0; entry < std::ssize(function.entries); ++entry) {
      const graph::Nodes& inputs = function.entries[entry].definition->inputs;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (note(inputs[i], function.inputs(entry)[i])) reads[entry] = true;
      }
    }
    for (std::size_t i = 0; i < roots.size(); ++i) {
      if (note(roots[i], function.results[i])) readers.push_back(roots[i]);
    }
  }

  bool is_better_evaluated() const {
    std::int64_t lent_bytes = 0;
    for (const auto& [buffer, nodes] : leaves) lent_bytes += buffer->bytes;
    std::int64_t bytes = 0;
    for (const NodePtr& reader : readers) {
      if (reader->definition()->is_traced) return false;
      bytes = saturating_add(bytes, saturating_mul(reader->size, itemsize(reader->dtype)));
    }
    return bytes < lent_bytes;
  }

  void move_to_copies() const {
    for (const auto& [buffer, nodes] : leaves) {
      const graph::Stored copy = exec::copy_of(
          graph::make_node({buffer->bytes}, uint8, buffer->device, graph::Stored{buffer, 0, {1}}));
      for (const NodePtr& node : nodes) {
        const graph::DefinitionPtr old = node->definition();
        const graph::Stored& place = *old->as<graph::Stored>();
        // Another thread may have evaluated it.
        if (place.buffer != buffer) continue;
        node->redefine(old, {copy.buffer, copy.byte_offset + place.byte_offset, place.strides});
      }
    }
  }
};

}  // namespace

void stop_reading(std::span<const NodePtr> nodes, std::vector<runtime::BufferPtr> buffers,
                  bool may_be_evaluated) {
  if (nodes.empty() || buffers.empty()) return;
  const Uses uses(nodes, std::move(buffers));
  if (may_be_evaluated && uses.is_better_evaluated()) {
    exec::evaluate(uses.readers);
  } else {
    uses.move_to_copies();
  }
}

bool reads_past(std::span<const NodePtr> nodes, std::span<const NodePtr> gates,
                std::span<const graph::Stored> places) {
  const graph::Function function(nodes);
  std::vector<bool> is_reached(function.size());
  for (const int result : function.results) is_reached[result] = true;
  for (int entry = function.size(); entry-- > 0;) {
    if (!is_reached[entry] || std::ranges::count(gates, &function.node(entry), &NodePtr::get) > 0) {
      continue;
    }
    const auto* stored = function.as<graph::Stored>(entry);
    if (stored != nullptr &&
        std::ranges::count(places, stored->buffer, &graph::Stored::buffer) > 0) {
      return true;
    }
    for (const int input : function.inputs(entry)) is_reached[input] = true;
  }
  return false;
}

}  // namespace tilery::ops
