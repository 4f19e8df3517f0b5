#include "exec/growth.h"

#include <algorithm>
#include <unordered_map>

#include "core/checked.h"
#include "exec/evaluate.h"
#include "graph/trace.h"

namespace tilery::exec {
namespace {

using graph::NodePtr;

constexpr int max_depth = 256;
constexpr std::int64_t max_held_bytes = std::int64_t{256} << 20;
/// A graph is evaluated for its bytes only if that could free many buffers of its own size.
constexpr std::int64_t max_held_buffers = 16;
/// Fewer will do if nobody else holds them, as when a loop sums one file after another.
constexpr std::int64_t max_orphans = 3;
constexpr int max_rounds = 2;
/// A loop that starts from zeros or a range has a state that is larger than its sources.
constexpr std::int64_t max_expanding_state_bytes = std::int64_t{64} << 20;

/// The buffers of a graph, with those that its calls will make: all of these may be needed at once.
struct Holdings {
  std::int64_t count = 0;
  std::int64_t bytes = 0;

  explicit Holdings(const graph::Trace& trace) {
    for (const runtime::Buffer* buffer : trace.buffers()) add(buffer->bytes);
    for (const auto& [node, definition, first_edge] : trace.entries) {
      if (definition->as<graph::Call>() != nullptr)
        add(saturating_mul(node->size, itemsize(node->dtype)));
    }
  }

  void add(std::int64_t more) {
    ++count;
    bytes = saturating_add(bytes, more);
  }
};

/// The buffers that only this graph refers to.
std::int64_t count_orphans(const graph::Trace& trace) {
  std::unordered_map<const graph::Node*, std::int64_t> references;
  std::int64_t count = 0;
  for (const auto& entry : trace.entries) {
    for (const NodePtr& input : entry.definition->inputs) {
      if (++references[input.get()] != input.use_count()) continue;
      const graph::DefinitionPtr definition = input->definition();
      const auto* stored = definition->as<graph::Stored>();
      if (stored != nullptr && stored->buffer.use_count() == 1) ++count;
      if (definition->as<graph::Call>() != nullptr) ++count;
    }
  }
  return count;
}

bool is_loop_state(const graph::Definition& definition) {
  return definition.was_computed && definition.rounds >= max_rounds;
}

bool is_modest(const graph::Definition& definition) {
  return definition.depth <= max_depth && definition.held_bytes <= max_held_bytes;
}

}  // namespace

void keep_loop_state(std::span<const NodePtr> inputs) {
  for (const NodePtr& input : inputs) {
    if (!input->peek(is_loop_state)) continue;
    if (!graph::is_expanding(input->size, input->definition()->source_size) ||
        input->size <= max_expanding_state_bytes / itemsize(input->dtype)) {
      evaluate({&input, 1});
    }
  }
}

void limit_growth(const NodePtr& node) {
  if (node->peek(is_modest)) return;
  const graph::DefinitionPtr definition = node->definition();
  if (definition->is_traced) return;
  const auto budget = std::max(
      max_held_bytes, saturating_mul(node->size, max_held_buffers * itemsize(node->dtype)));
  if (definition->depth <= max_depth && definition->held_bytes <= budget) return;
  // A view is no smaller for being stored; what is computed from it gets its own turn.
  if (graph::is_expanding(node->size, definition->source_size) ||
      (definition->as<graph::View>() != nullptr && definition->depth <= 2 * max_depth)) {
    return;
  }
  if (definition->depth <= max_depth) {
    const graph::Trace trace({&node, 1});
    const Holdings held(trace);
    definition->held_bytes = held.bytes;
    if (held.bytes <= budget) return;
    if (held.count <= max_held_buffers && count_orphans(trace) <= max_orphans) return;
  }
  evaluate({&node, 1});
}

}  // namespace tilery::exec
