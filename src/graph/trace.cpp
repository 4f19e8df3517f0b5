#include "graph/trace.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>

namespace tilery::graph {
namespace {

/// Finds a node's entry. Most graphs are so small that a search beats a hash table.
class EntryFinder {
 public:
  /// Negative if it has none yet.
  int find(std::span<const Trace::Entry> entries, const Node* node) {
    if (entries.size() <= max_searched) {
      const auto entry = std::ranges::find(entries, node, &Trace::Entry::node);
      return entry == entries.end() ? -1 : static_cast<int>(entry - entries.begin());
    }
    if (!table_) table_.emplace();
    for (auto i = table_->size(); i < entries.size(); ++i) table_->emplace(entries[i].node, i);
    const auto entry = table_->find(node);
    return entry == table_->end() ? -1 : entry->second;
  }

 private:
  static constexpr std::size_t max_searched = 32;

  std::optional<std::unordered_map<const Node*, int>> table_;
};

}  // namespace

Trace::Trace(std::span<const NodePtr> roots) {
  struct Visit {
    const Node* node;
    DefinitionPtr definition;
    std::size_t inputs_seen = 0;
  };
  SmallVector<Visit, usual_size> path;
  // The entries of the inputs that the visits on the path have seen.
  SmallVector<int, 2 * usual_size> seen;
  EntryFinder finder;
  const auto enter = [&](const NodePtr& node) {
    const int entry = finder.find(entries, node.get());
    if (entry >= 0) return seen.push_back(entry);
    path.push_back({node.get(), node->definition()});
  };
  for (const NodePtr& root : roots) {
    for (enter(root); !path.empty();) {
      Visit& visit = path.back();
      const auto& inputs = visit.definition->inputs;
      if (visit.inputs_seen < inputs.size()) {
        enter(inputs[visit.inputs_seen++]);
        continue;
      }
      const auto first_edge = static_cast<int>(edges.size());
      edges.append(std::span(seen).last(inputs.size()));
      seen.resize(seen.size() - inputs.size());
      seen.push_back(static_cast<int>(entries.size()));
      entries.push_back({visit.node, std::move(visit.definition), first_edge});
      path.pop_back();
    }
  }
  this->roots.append(seen);
}

std::vector<const runtime::Buffer*> Trace::buffers() const {
  std::vector<const runtime::Buffer*> found;
  for (const Entry& entry : entries) {
    if (const auto* stored = entry.definition->as<Stored>()) found.push_back(stored->buffer.get());
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

bool reads(const NodePtr& node, const runtime::Buffer& memory) {
  return std::ranges::any_of(Trace({&node, 1}).buffers(), [&](const runtime::Buffer* other) {
    return std::less()(other->data, memory.data + memory.bytes) &&
           std::less()(memory.data, other->data + other->bytes);
  });
}

}  // namespace tilery::graph
