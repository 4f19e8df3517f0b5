#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/small_vector.h"
#include "graph/operation.h"
#include "graph/spin_lock.h"
#include "tilery/tensor.h"

namespace tilery::graph {

using NodePtr = std::shared_ptr<Node>;
using Nodes = SmallVector<NodePtr, 3>;

/// How a node's elements come about.
struct Definition {
  Operation operation;
  Nodes inputs;
  /// The longest chain of operations below, when it was made.
  std::int64_t depth = 0;
  /// The elements in the largest buffer that it is made from.
  std::int64_t source_size = 1;
  /// Whether it depends on a parameter or on planned memory, and so cannot be evaluated.
  bool is_traced = false;
  /// Whether, when it was made, it depended on memory that a user may change or free.
  bool reads_foreign_memory = false;
  /// Whether it is a call that `Operator::item_program` computes, or a result of one.
  bool is_item_program = false;
  /// The depth at which what is built on it is next looked at, to see whether it should be run.
  mutable std::atomic<std::int64_t> review_depth = 0;
  /// What evaluations have spent on it while others held it, in additions.
  mutable std::atomic<double> spent = 0;

  Definition(Operation&& operation, Nodes&& inputs, DType dtype);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  /// Frees a chain of any length without recursion.
  ~Definition();

  template <class T>
  const T* as() const {
    return std::get_if<T>(&operation);
  }

  bool is_in_users_file() const;
  bool stores_first_input() const {
    return as<Gather>() != nullptr || as<Materialize>() != nullptr;
  }
  /// Whether a kernel can compute it where it is read.
  bool is_fusable() const {
    return is_item_program ||
           (as<Call>() == nullptr && as<Result>() == nullptr && as<Update>() == nullptr);
  }
};

using DefinitionPtr = std::shared_ptr<const Definition>;

/// A value that never changes. Evaluation only swaps its definition for a stored one.
class Node : public std::enable_shared_from_this<Node> {
 public:
  Node(Shape shape, DType dtype, Device device, DefinitionPtr definition, std::uint64_t signature);

  const Shape shape;
  const std::int64_t size;
  const DType dtype;
  const Device device;
  /// Ascends in the order in which operations are written.
  const std::uint64_t serial;
  /// Equal for what a loop computes in each of its steps. Each 16 bits, from the lowest, hash the
  /// operations one level further down. Views are passed over, and evaluation leaves it as it is.
  const std::uint64_t signature;

  Type type() const { return {shape, dtype}; }
  /// Saturates.
  std::int64_t bytes() const;

  DefinitionPtr definition() const {
    const std::lock_guard reading(lock_);
    return definition_;
  }

  /// `read` of the definition, which is cheaper than holding it. `read` runs under a spin lock, so
  /// it only looks at fields.
  template <class Read>
  auto peek(const Read& read) const {
    const std::lock_guard reading(lock_);
    return read(*definition_);
  }

  /// Replaces `old`, unless another thread was first or it is pinned.
  void redefine(const DefinitionPtr& old, Stored stored);

  /// Takes back a `redefine`, of a node that no other thread has.
  void restore(DefinitionPtr old) { definition_ = std::move(old); }

  /// From now on, values that are row-major in our own memory stay where they are: a user has their
  /// address.
  void pin();

 private:
  DefinitionPtr definition_;
  mutable SpinLock lock_;
  bool is_pinned_ = false;
};

NodePtr make_node(Shape shape, DType dtype, Device device, Operation&& operation,
                  Nodes&& inputs = {});

Types types_of(std::span<const NodePtr> nodes);

/// A `Call` of `op`, and then a `Result` of it for each of `types`.
Nodes make_call(OperatorPtr op, Nodes&& operands, Types types);

/// Another node of the same value, which is evaluated apart from it.
NodePtr twin_of(const Node& node);

/// That of the last operation that any thread has written.
std::uint64_t latest_serial();

/// Whether the node is stored in memory that we may write to, each element in a place of its own.
bool is_own_memory(const Node& node);
/// Whether it is, and a write to its memory would be seen through this pointer alone.
bool is_sole_holder(const NodePtr& node);

/// Whether storing `size` elements would take far more memory than a job of `scale` elements.
bool is_expanding(std::int64_t size, std::int64_t scale);

/// More elements than this are not stored for speed alone, unless as many are in memory anyway.
inline constexpr std::int64_t vast_size = 1 << 27;
/// Whether a pending value may not fit in memory. A user's memory may be a mapped file.
inline bool is_vast(std::int64_t size, const Definition& definition) {
  return size > vast_size &&
         (definition.reads_foreign_memory || is_expanding(size, definition.source_size));
}

/// The way between a Tensor and its node.
struct Handle {
  static const NodePtr& node(const Tensor& tensor) { return tensor.node_ ? tensor.node_ : empty(); }

  static NodePtr take(Tensor tensor) {
    if (!tensor.node_) return empty();
    return std::move(tensor.node_);
  }

  static Tensor wrap(NodePtr node) {
    Tensor tensor;
    tensor.node_ = std::move(node);
    return tensor;
  }

 private:
  static const NodePtr& empty();
};

}  // namespace tilery::graph
