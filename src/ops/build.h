#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/dtype.h"
#include "graph/node.h"
#include "index/expr.h"
#include "plan/lowering.h"
#include "runtime/buffer.h"
#include "scalar/program.h"
#include "tilery/tensor.h"

// How public functions make tensors, once they have checked their arguments. `operation` is the
// function that an error will name.
namespace tilery::ops {

void check_same_device(std::string_view operation, Device first, Device second);

graph::Nodes nodes_of(std::span<const Tensor> tensors);
std::vector<Tensor> tensors_of(std::span<const graph::NodePtr> nodes);
graph::Nodes nodes_on_one_device(std::string_view operation, std::span<const Tensor> tensors);

/// Any operation but a call, for a transform that has taken it from a node. Nothing is checked.
Tensor make_operation(Shape shape, DType dtype, graph::Operation operation,
                      std::span<const Tensor> inputs);

/// The same element everywhere. Kernels get it at run time, so a new value compiles nothing.
Tensor make_constant(const ElementBits& bits, DType dtype, Shape shape, Device device);

/// The int64 vector 0, 1, ..., count - 1.
Tensor make_positions(std::int64_t count, Device device);

/// Broadcasts `args`, which have the dtypes that `function` takes. Refuses shapes that do not
/// broadcast and tensors on different devices.
Tensor make_elementwise(std::string_view operation, const scalar::Function& function,
                        std::span<const Tensor> args);

/// Likewise for nodes that are on one device.
Tensor make_elementwise(std::string_view operation, const scalar::Function& function,
                        graph::Nodes&& inputs);

/// Reduces `x` over `axes`, which are distinct and in [0, rank). No elements give the identity.
/// Of a reducer that finishes with several results, it gives the one from `first_part` on.
Tensor make_reduction(const scalar::Reducer& reducer, const Tensor& x, const std::vector<int>& axes,
                      bool keepdims, int first_part = 0);

/// Likewise for the fields of a state, which have one shape, and a reducer that finishes with that
/// state: a tensor for each field.
std::vector<Tensor> make_state_reduction(const scalar::Reducer& reducer,
                                         std::span<const Tensor> fields,
                                         const std::vector<int>& axes, bool keepdims);

/// What at least one tensor promotes to, in whatever order they come.
DType common_dtype(const std::vector<Tensor>& tensors);

/// A tensor over `buffer`. The first element is at `byte_offset`; `strides` count elements.
Tensor make_stored(runtime::BufferPtr buffer, std::int64_t byte_offset, DType dtype, Shape shape,
                   Strides strides);

/// The element at each index of `shape` is that of `x` at `map` of the index.
Tensor make_view(const Tensor& x, Shape shape, index::Map map);

/// A view of `x`, which is stored, at another place in its memory.
Tensor make_alias(const Tensor& x, Shape shape, graph::Stored place);

/// A place along one axis: an expression in the result's index, or int64 values that broadcast to
/// the result's shape.
using Coordinate = std::variant<index::Expr, Tensor>;

/// The element at each index of `shape` is that of `x` at `coordinates`, one for each of its axes.
/// A negative value counts from the end. One out of range reads the last element, so the caller
/// checks them. `x` is not empty unless the result is. It fuses, but `x` itself is stored.
Tensor make_gather(std::string_view operation, const Tensor& x, Shape shape,
                   const std::vector<Coordinate>& coordinates);

/// `x`, which a plan stores instead of computing it where it is read. It stays pending.
Tensor materialize(const Tensor& x);

/// `x` with each element of `value` at `region` of its index, which is affine and gives no place
/// twice. Both have one dtype, and neither is empty.
Tensor make_update(const Tensor& x, index::Map region, const Tensor& value);

/// The pending results of `op`. There is at least one operand, and all are on one device.
std::vector<Tensor> make_call(graph::OperatorPtr op, const std::vector<Tensor>& operands);

/// The pieces have one dtype, and shapes that differ only along `axis`.
Tensor make_concat(std::string_view operation, std::span<const Tensor> pieces, int axis);

}  // namespace tilery::ops
