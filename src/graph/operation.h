#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/dtype.h"
#include "graph/operator.h"
#include "index/expr.h"
#include "runtime/buffer.h"
#include "scalar/program.h"

// What a node can be, each with its attributes.
namespace tilery::graph {

struct Stored {
  runtime::BufferPtr buffer;
  std::int64_t byte_offset = 0;
  Strides strides;

  std::byte* first() const { return buffer->data + byte_offset; }
  /// Whether the memory is only part of a plan, and has no address yet.
  bool is_planned() const { return buffer->data == nullptr; }
};

/// The same element everywhere. Every tensor without elements is one of these.
struct Constant {
  ElementBits bits{};
  /// In a plan, the first of the run-time scalars that stand for `bits`.
  int first_scalar = -1;
};

/// The int64 vector 0, 1, 2, ...
struct Positions {};

/// An argument of a function that is being captured. It has no value.
struct Parameter {};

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

/// Its input, which a plan stores instead of computing it where it is read.
struct Materialize {};

/// Its first input, but with each element of the second at `region` of that element's index. The
/// map is affine, and gives no place twice.
struct Update {
  index::Map region;
};

/// An operator applied to the inputs. It has no elements: only `Result`s read it.
struct Call {
  OperatorPtr op;
  /// If there are several, so that one run serves all that are still wanted.
  std::shared_ptr<const std::vector<std::weak_ptr<Node>>> results{};
};

/// Of its input, which is a `Call`.
struct Result {
  int number = 0;
};

using Operation = std::variant<Stored, Constant, Positions, Parameter, Elementwise, View, Concat,
                               Reduce, Gather, Materialize, Update, Call, Result>;

}  // namespace tilery::graph
