#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <variant>
#include <vector>

#include "core/dtype.h"
#include "core/small_vector.h"
#include "graph/spin_lock.h"
#include "index/expr.h"
#include "runtime/buffer.h"
#include "scalar/program.h"
#include "tilery/tensor.h"

namespace tilery::graph {

using NodePtr = std::shared_ptr<Node>;
using Nodes = SmallVector<NodePtr, 3>;

struct Stored {
  runtime::BufferPtr buffer;
  std::int64_t byte_offset = 0;
  Strides strides;

  std::byte* first() const { return buffer->data + byte_offset; }
};

/// The same element everywhere. Every tensor without elements is one of these.
struct Constant {
  ElementBits bits{};
};

/// The int64 vector 0, 1, 2, ...
struct Positions {};

/// Stands for any element while a user's function is traced. It has no value.
struct Placeholder {};

/// Of inputs that broadcast to the node's shape.
struct Elementwise {
  const scalar::Function* function = nullptr;
};

/// Reads its input at `map` of the node's own index.
struct View {
  index::Map map;
};

struct Concat {
  int axis = 0;
};

/// The inputs have one shape, and the node has its axes that are not reduced.
struct Reduce {
  const scalar::Reducer* reducer = nullptr;
  std::uint32_t axes = 0;
  /// Where the node's parts begin among those that the reducer finishes with.
  int first_part = 0;

  bool reduces(std::size_t axis) const { return (axes >> axis & 1U) != 0; }
};

/// Reads its first input at `map` of the node's own index, but along `axes` at the values of the
/// other inputs, in order. Those are int64 and broadcast to the node's shape. A negative one counts
/// from the end, and one out of range reads the last element.
struct Gather {
  index::Map map;
  std::uint32_t axes = 0;

  bool looks_up(std::size_t axis) const { return (axes >> axis & 1U) != 0; }
};

/// What the results of one call share.
struct Invocation {
  std::string_view operation;
  std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs)> run;
  std::vector<std::weak_ptr<Node>> results;
};

/// A result of an operation that has kernels of its own.
struct Call {
  std::shared_ptr<const Invocation> invocation;
};

using Operation = std::variant<Stored, Constant, Positions, Placeholder, Elementwise, View, Concat,
                               Reduce, Gather, Call>;

/// How a node's elements come about.
struct Definition {
  Operation operation;
  Nodes inputs;
  /// The longest chain of operations below.
  int depth = 0;
  /// The elements in the largest buffer that it is made from.
  std::int64_t source_size = 1;
  /// How often, along one chain below, work was added to what an evaluation had computed in
  /// passing.
  int rounds = 0;
  /// Whether it depends on a placeholder, and so cannot be evaluated.
  bool is_traced = false;
  /// Whether it is a call, or was built on one that had not run.
  bool has_calls = false;
  /// Whether an evaluation has computed it in passing, and kept nothing.
  mutable std::atomic<bool> was_computed = false;
  /// No less than the bytes in the buffers that it holds on to. Whoever counts them may lower it.
  mutable std::atomic<std::int64_t> held_bytes = 0;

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
};

using DefinitionPtr = std::shared_ptr<const Definition>;

/// A value that never changes. Evaluation only swaps its definition for a stored one.
class Node {
 public:
  Node(Shape shape, DType dtype, Device device, DefinitionPtr definition);

  const Shape shape;
  const std::int64_t size;
  const DType dtype;
  const Device device;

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

/// Another node of the same value, which is evaluated apart from it.
NodePtr twin_of(const Node& node);

/// Whether storing `size` elements would take far more memory than a job of `scale` elements.
bool is_expanding(std::int64_t size, std::int64_t scale);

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
