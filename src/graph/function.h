#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/node.h"

namespace tilery::graph {

/// A program as a value: the graph below some results at one moment, inputs first. Its arguments
/// are its parameters and stored tensors. Evaluating its nodes afterwards does not change it.
struct Function {
  struct Entry {
    const Node* node;
    DefinitionPtr definition;
    /// Where its inputs begin in `edges`.
    int first_edge;
  };

  /// Up to so many entries, making one allocates nothing.
  static constexpr std::size_t usual_size = 16;

  explicit Function(std::span<const NodePtr> roots);

  /// What `body` computes from parameters of these types. Nothing that depends on them is run.
  static Function capture(
      std::span<const Type> parameters, Device device,
      const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body);

  int size() const { return static_cast<int>(entries.size()); }
  Device device() const { return entries[0].node->device; }
  const Node& node(int entry) const { return *entries[entry].node; }
  NodePtr share(int entry) const { return const_cast<Node&>(node(entry)).shared_from_this(); }
  std::span<const NodePtr> roots() const { return roots_; }
  const Definition& definition(int entry) const { return *entries[entry].definition; }
  template <class T>
  const T* as(int entry) const {
    return definition(entry).as<T>();
  }
  std::span<const int> inputs(int entry) const {
    return std::span(edges).subspan(entries[entry].first_edge, definition(entry).inputs.size());
  }
  bool is_leaf(int entry) const { return definition(entry).inputs.empty(); }

  /// Whether kernels can compute all of it where it is read.
  bool is_fusable() const;
  /// Whether a call in it does, which no cache of plans may hold or share.
  bool runs_users_code() const;
  /// Each buffer that it reads, once.
  std::vector<const runtime::Buffer*> buffers() const;

  SmallVector<Entry, usual_size> entries;
  SmallVector<int, 2 * usual_size> edges;
  /// The entry of each result.
  SmallVector<int, usual_size> results;
  /// For each entry, how many handles and other nodes held it, beside those in this function. That
  /// of a result includes the caller's.
  SmallVector<int, usual_size> holders;

 private:
  Nodes roots_;
};

/// The entries that have inputs, in the order in which they were written.
std::vector<int> written_order(const Function& function);

/// A line for each entry.
std::string to_string(const Function& function);

/// Throws an Error that names the first entry whose type does not follow from its inputs.
void verify(const Function& function);

/// Whether computing `node` reads a buffer that overlaps `memory`.
bool reads(const NodePtr& node, const runtime::Buffer& memory);

}  // namespace tilery::graph
