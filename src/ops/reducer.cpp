#include "tilery/reducer.h"

#include "core/shape.h"
#include "ops/build.h"
#include "ops/traced_reducer.h"
#include "tilery/views.h"

namespace tilery {

std::vector<Tensor> reduce(const std::vector<Tensor>& inputs, const Reducer& reducer,
                           const ReduceOptions& options) {
  const Device device = inputs.empty() ? Device::cpu() : inputs[0].device();
  Shape shape;
  std::vector<DType> dtypes;
  for (const Tensor& x : inputs) {
    ops::check_same_device("reduce", device, x.device());
    shape = broadcast_shapes("reduce", shape, x.shape());
    dtypes.push_back(x.dtype());
  }
  const ops::TracedReducer traced(reducer, dtypes, device);

  const auto axes = normalize_axes("reduce", options.axes, static_cast<int>(shape.size()));
  Shape reduced(shape.size(), 1);
  for (const int axis : axes) reduced[axis] = shape[axis];
  const Tensor index = reshape(ops::make_positions(element_count(reduced), device), reduced);
  Fields state = traced.lift(inputs, index);
  for (Tensor& field : state) {
    if (field.shape() != shape) field = broadcast_to(field, shape);
  }
  return traced.finish(
      ops::make_state_reduction(traced.state_merger(), state, axes, options.keepdims));
}

std::vector<Tensor> reduce(const Tensor& x, const Reducer& reducer, const ReduceOptions& options) {
  return reduce(std::vector{x}, reducer, options);
}

}  // namespace tilery
