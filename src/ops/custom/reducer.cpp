#include "tilery/reducer.h"

#include "core/shape.h"
#include "ops/build.h"
#include "ops/custom/traced_reducer.h"

namespace tilery {

std::vector<Tensor> reduce(const std::vector<Tensor>& inputs, const Reducer& reducer,
                           const ReduceOptions& options) {
  const ops::ReducerInputs given("reduce", inputs);
  const ops::TracedReducer traced(reducer, given.dtypes, given.device);
  const auto axes = normalize_axes("reduce", options.axes, static_cast<int>(given.shape.size()));
  const Fields state = traced.lift_over(inputs, given.shape, axes);
  return traced.finish(
      ops::make_state_reduction(traced.state_merger(), state, axes, options.keepdims));
}

std::vector<Tensor> reduce(const Tensor& x, const Reducer& reducer, const ReduceOptions& options) {
  return reduce(std::vector{x}, reducer, options);
}

}  // namespace tilery
