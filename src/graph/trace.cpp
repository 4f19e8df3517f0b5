#include "graph/trace.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

namespace tilery::graph {
namespace {

/// Finds a node's entry. Most graphs are so small that a search beats a hash table.
class EntryFinder {
 public:
  explicit EntryFinder(const std::vector<Trace::Entry>& entries) : entries_(entries) {}

  /// Negative if it has none yet.
  int find(const Node* node) {
    if (entries_.size() <= max_searched) {
      const auto entry = std::ranges::find(entries_, node, &Trace::Entry::node);
      return entry == entries_.end() ? -1 : static_cast<int>(entry - entries_.begin());
    }
    for (auto i = table_.size(); i < entries_.size(); ++i) table_.emplace(entries_[i].node, i);
    const auto entry = table_.find(node);
    return entry == table_.end() ? -1 : entry->second;
  }

 private:
  static constexpr std::size_t max_searched = 32;

  const std::vector<Trace::Entry>& entries_;
  std::unordered_map<const Node*, int> table_;
};

}  // namespace

Trace::Trace(std::span<const NodePtr> roots) {
  struct Visit {
    const Node* node;
    DefinitionPtr definition;
    std::size_t inputs_seen = 0;
  };
  constexpr std::size_t usual_size = 16;
  std::vector<Visit> path;
  path.reserve(usual_size);
  entries.reserve(usual_size);
  edges.reserve(2 * usual_size);
  EntryFinder finder(entries);
  const auto enter = [&](const NodePtr& node) {
    if (finder.find(node.get()) < 0) path.push_back({node.get(), node->definition()});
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
      for (const NodePtr& input : inputs) edges.push_back(finder.find(input.get()));
      entries.push_back({visit.node, std::move(visit.definition), first_edge});
      path.pop_back();
    }
    this->roots.push_back(finder.find(root.get()));
  }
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
