#pragma once

#include <span>

#include "graph/node.h"

namespace tilery::graph {

using KeyWords = SmallVector<std::int64_t, 128>;
using Lengths = SmallVector<std::int64_t, 32>;

/// Writes down operations as words, which are equal if they are. It writes no address of memory and
/// no constant's value.
class KeyWriter final : public Attributes {
 public:
  /// With `lengths`, the distinct extents, strides and offsets go there, and the words say only
  /// which stands where.
  explicit KeyWriter(KeyWords& words, Lengths* lengths = nullptr)
      : words_(words), lengths_(lengths) {}

  void add(std::int64_t number) { words_.push_back(number); }

  template <class T>
  void add_list(std::span<const T> list) {
    add(std::ssize(list));
    words_.append(list);
  }

  void add_length(std::int64_t length);
  /// Its type, its kind of operation and these numbers of its inputs.
  void add_node(const Node& node, const Definition& definition, std::span<const int> inputs);
  void add_attributes(const Operation& operation);
  void add_operator(const Operator& op);

  void add(std::string_view name, const Value& value) override;

 private:
  void add_identity(const void* immortal) { add(reinterpret_cast<std::intptr_t>(immortal)); }
  void add(const index::Expr& expr);
  void add(const index::Map& map);

  KeyWords& words_;
  Lengths* lengths_;
};

/// Whether two operations are of one kind and have the same attributes. That leaves open a
/// constant's value and a tensor's memory, and does not hold for a user's code.
bool are_alike(const Operation& a, const Operation& b);

}  // namespace tilery::graph
