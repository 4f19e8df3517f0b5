#include "ops/build.h"

#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/lazy.h"
#include "graph/node.h"
#include "graph/view.h"
#include "tilery/dtype_info.h"

namespace tilery::ops {
namespace {

using graph::Handle;

Tensor make(Shape shape, DType dtype, Device device, graph::Operation&& operation,
            graph::Nodes&& inputs = {}) {
  auto node =
      graph::make_node(std::move(shape), dtype, device, std::move(operation), std::move(inputs));
  if (node->serial > 0) exec::record(node);
  return Handle::wrap(std::move(node));
}

Tensor reduction(graph::Reduce reduce, DType dtype, std::span<const Tensor> inputs,
                 const std::vector<int>& axes, bool keepdims) {
  const Tensor& x = inputs[0];
  for (const int axis : axes) reduce.axes |= 1U << axis;
  Shape kept;
  Shape with_ones = x.shape();
  index::Map map;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (reduce.reduces(axis)) {
      with_ones[axis] = 1;
    } else {
      kept.push_back(with_ones[axis]);
      if (keepdims) map.push_back(index::Expr::variable(axis));
    }
  }
  Tensor result =
      make(std::move(kept), dtype, x.device(), reduce, nodes_on_one_device("reduce", inputs));
  return keepdims ? make_view(result, std::move(with_ones), std::move(map)) : result;
}

}  // namespace

void check_same_device(std::string_view operation, Device first, Device second) {
  if (first == second) return;
  fail<ValueError>("{}: one tensor is on {} and another on {}; move one with to()", operation,
                   to_string(first), to_string(second));
}

graph::Nodes nodes_of(std::span<const Tensor> tensors) {
  graph::Nodes nodes;
  for (const Tensor& tensor : tensors) nodes.push_back(Handle::node(tensor));
  return nodes;
}

std::vector<Tensor> tensors_of(std::span<const graph::NodePtr> nodes) {
  std::vector<Tensor> tensors;
  for (const graph::NodePtr& node : nodes) tensors.push_back(Handle::wrap(node));
  return tensors;
}

graph::Nodes nodes_on_one_device(std::string_view operation, std::span<const Tensor> tensors) {
  graph::Nodes nodes;
  for (const Tensor& tensor : tensors) {
    nodes.push_back(Handle::node(tensor));
    check_same_device(operation, nodes[0]->device, nodes.back()->device);
  }
  return nodes;
}

Tensor make_operation(Shape shape, DType dtype, graph::Operation operation,
                      std::span<const Tensor> inputs) {
  if (auto* view = std::get_if<graph::View>(&operation)) {
    return make_view(inputs[0], std::move(shape), std::move(view->map));
  }
  return make(std::move(shape), dtype, inputs[0].device(), std::move(operation), nodes_of(inputs));
}

Tensor make_constant(const ElementBits& bits, DType dtype, Shape shape, Device device) {
  exec::backend_of(device).require();
  return make(std::move(shape), dtype, device, graph::Constant{bits});
}

Tensor make_positions(std::int64_t count, Device device) {
  exec::backend_of(device).require();
  return make({count}, int64, device, graph::Positions{});
}

Tensor make_elementwise(std::string_view operation, const scalar::Function& function,
                        std::span<const Tensor> args) {
  return make_elementwise(operation, function, nodes_on_one_device(operation, args));
}

Tensor make_elementwise(std::string_view operation, const scalar::Function& function,
                        graph::Nodes&& inputs) {
  Shape shape = inputs[0]->shape;
  for (const graph::NodePtr& input : std::span(inputs).subspan(1)) {
    if (!input->shape.empty() && input->shape != shape) {
      shape = broadcast_shapes(operation, shape, input->shape);
    }
  }
  const Device device = inputs[0]->device;
  return make(std::move(shape), function.result, device, graph::Elementwise{&function},
              std::move(inputs));
}

Tensor make_reduction(const scalar::Reducer& reducer, const Tensor& x, const std::vector<int>& axes,
                      bool keepdims, int first_part) {
  return reduction({.reducer = &reducer, .first_part = first_part}, reducer.result, {&x, 1}, axes,
                   keepdims);
}

std::vector<Tensor> make_state_reduction(const scalar::Reducer& reducer,
                                         std::span<const Tensor> fields,
                                         const std::vector<int>& axes, bool keepdims) {
  std::vector<Tensor> results;
  graph::Reduce reduce{&reducer};
  for (const Tensor& field : fields) {
    results.push_back(reduction(reduce, field.dtype(), fields, axes, keepdims));
    reduce.first_part += scalar::part_count(field.dtype());
  }
  return results;
}

DType common_dtype(const std::vector<Tensor>& tensors) {
  std::vector<DType> dtypes(tensors.size());
  std::ranges::transform(tensors, dtypes.begin(), &Tensor::dtype);
  return result_type(dtypes, {});
}

Tensor make_stored(runtime::BufferPtr buffer, std::int64_t byte_offset, DType dtype, Shape shape,
                   Strides strides) {
  const Device device = buffer->device;
  exec::note_new_memory(*buffer);
  return Handle::wrap(
      graph::make_node(std::move(shape), dtype, device,
                       graph::Stored{std::move(buffer), byte_offset, std::move(strides)}));
}

Tensor make_view(const Tensor& x, Shape shape, index::Map map) {
  auto node = graph::make_view(Handle::node(x), std::move(shape), std::move(map));
  exec::record(node);
  return Handle::wrap(std::move(node));
}

Tensor make_alias(const Tensor& x, Shape shape, graph::Stored place) {
  auto node = graph::make_alias(*Handle::node(x), std::move(shape), std::move(place));
  exec::record(node);
  return Handle::wrap(std::move(node));
}

Tensor make_gather(std::string_view operation, const Tensor& x, Shape shape,
                   const std::vector<Coordinate>& coordinates) {
  check_shape(operation, shape);
  graph::Gather gather;
  std::vector<Tensor> inputs{x};
  for (const Coordinate& coordinate : coordinates) {
    const auto* indices = std::get_if<Tensor>(&coordinate);
    if (indices != nullptr) {
      gather.axes |= 1U << gather.map.size();
      inputs.push_back(*indices);
    }
    gather.map.push_back(indices != nullptr ? index::Expr() : std::get<index::Expr>(coordinate));
  }
  return make(std::move(shape), x.dtype(), x.device(), std::move(gather),
              nodes_on_one_device(operation, inputs));
}

Tensor materialize(const Tensor& x) {
  return make(x.shape(), x.dtype(), x.device(), graph::Materialize{},
              graph::Nodes({&Handle::node(x), 1}));
}

Tensor make_update(const Tensor& x, index::Map region, const Tensor& value) {
  return make(x.shape(), x.dtype(), x.device(), graph::Update{std::move(region)},
              nodes_on_one_device("assign", std::array{x, value}));
}

std::vector<Tensor> make_call(graph::OperatorPtr op, const std::vector<Tensor>& operands) {
  const std::string_view operation = op->name();
  graph::Nodes inputs = nodes_on_one_device(operation, operands);
  graph::Types types = op->result_types(graph::types_of(inputs));
  for (const graph::Type& type : types) check_shape(operation, type.shape);
  graph::Nodes nodes = graph::make_call(std::move(op), std::move(inputs), std::move(types));
  std::vector<Tensor> results;
  for (graph::NodePtr& node : std::span(nodes).subspan(1)) {
    results.push_back(Handle::wrap(std::move(node)));
  }
  exec::record(nodes[0]);
  for (const Tensor& result : results) exec::record(Handle::node(result));
  return results;
}

Tensor make_concat(std::string_view operation, std::span<const Tensor> pieces, int axis) {
  auto inputs = nodes_on_one_device(operation, pieces);
  Shape shape = inputs[0]->shape;
  shape[axis] = 0;
  for (const graph::NodePtr& input : inputs)
    shape[axis] = checked_add(shape[axis], input->shape[axis]);
  check_shape(operation, shape);
  inputs.resize(inputs.size() - std::ranges::remove(inputs, 0, &graph::Node::size).size());
  if (inputs.size() == 1) return Handle::wrap(inputs[0]);
  return make(std::move(shape), pieces[0].dtype(), pieces[0].device(), graph::Concat{axis},
              std::move(inputs));
}

}  // namespace tilery::ops
