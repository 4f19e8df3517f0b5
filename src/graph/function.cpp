#include "graph/function.h"

#include <algorithm>
#include <bit>

namespace tilery::graph {
namespace {

/// Finds a node's entry. Most graphs are so small that a search beats a hash table.
class EntryFinder {
 public:
  /// Negative if it has none yet.
  int find(std::span<const Function::Entry> entries, const Node* node) {
    if (entries.size() <= max_searched) {
      const auto entry = std::ranges::find(entries, node, &Function::Entry::node);
      return entry == entries.end() ? -1 : static_cast<int>(entry - entries.begin());
    }
    if (2 * entries.size() > table_.size()) {
      table_.assign(std::bit_ceil(8 * entries.size()), -1);
      hashed_ = 0;
    }
    for (; hashed_ < std::ssize(entries); ++hashed_) cell(entries, entries[hashed_].node) = hashed_;
    return cell(entries, node);
  }

 private:
  static constexpr std::size_t max_searched = 24;

  int& cell(std::span<const Function::Entry> entries, const Node* node) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    for (auto place = reinterpret_cast<std::uintptr_t>(node) * golden_ratio >> 32U;; ++place) {
      int& entry = table_[place & (table_.size() - 1)];
      if (entry < 0 || entries[entry].node == node) return entry;
    }
  }

  std::vector<int> table_;
  int hashed_ = 0;
};

}  // namespace

Function::Function(std::span<const NodePtr> roots) : roots_(roots) {
  struct Visit {
    const Node* node;
    DefinitionPtr definition;
    int other_holders;
    std::size_t inputs_seen = 0;
  };
  SmallVector<Visit, usual_size> path;
  // The entries of the inputs that the visits on the path have seen.
  SmallVector<int, 2 * usual_size> seen;
  EntryFinder finder;
  const auto enter = [&](const NodePtr& node) {
    const int entry = finder.find(entries, node.get());
    if (entry < 0) {
      path.push_back({node.get(), node->definition(), static_cast<int>(node.use_count() - 1)});
      return;
    }
    --holders[entry];
    seen.push_back(entry);
  };
  for (const NodePtr& root : roots_) {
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
      seen.push_back(size());
      entries.push_back({visit.node, std::move(visit.definition), first_edge});
      holders.push_back(visit.other_holders);
      path.pop_back();
    }
  }
  results.append(seen);
}

Function Function::capture(
    std::span<const Type> parameters, Device device,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body) {
  std::vector<Tensor> arguments;
  for (const auto& [shape, dtype] : parameters) {
    arguments.push_back(Handle::wrap(make_node(shape, dtype, device, Parameter{})));
  }
  Nodes roots;
  for (const Tensor& result : body(arguments)) roots.push_back(Handle::node(result));
  return Function(roots);
}

bool Function::is_fusable() const {
  return std::ranges::all_of(entries, &Definition::is_fusable, &Entry::definition);
}

bool Function::runs_users_code() const {
  return std::ranges::any_of(entries, [](const Entry& entry) {
    const auto* call = entry.definition->as<Call>();
    return call != nullptr && call->op->runs_users_code();
  });
}

std::vector<const runtime::Buffer*> Function::buffers() const {
  std::vector<const runtime::Buffer*> found;
  for (const Entry& entry : entries) {
    if (const auto* stored = entry.definition->as<Stored>()) found.push_back(stored->buffer.get());
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

std::vector<int> written_order(const Function& function) {
  std::vector<std::pair<std::uint64_t, int>> written;
  written.reserve(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    if (!function.is_leaf(entry)) written.emplace_back(function.node(entry).serial, entry);
  }
  std::ranges::sort(written);
  std::vector<int> order(written.size());
  std::ranges::transform(written, order.begin(), [](const auto& each) { return each.second; });
  return order;
}

bool reads(const NodePtr& node, const runtime::Buffer& memory) {
  return std::ranges::any_of(Function({&node, 1}).buffers(), [&](const runtime::Buffer* other) {
    if (other->data == nullptr || memory.data == nullptr) return other == &memory;
    return runtime::overlap(*other, memory);
  });
}

}  // namespace tilery::graph
