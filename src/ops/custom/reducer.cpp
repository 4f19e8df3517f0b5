#include "tilery/reducer.h"

#include <algorithm>

#include "core/shape.h"
#include "ops/build.h"
#include "ops/custom/traced_reducer.h"
#include "ops/reductions/derivatives.h"
#include "tilery/views.h"

namespace tilery {

std::vector<Tensor> reduce(const std::vector<Tensor>& inputs, const Reducer& reducer,
                           const ReduceOptions& options) {
  const ops::ReducerInputs given("reduce", inputs);
  const ops::TracedReducer traced(reducer, given.dtypes, given.device);
  const auto axes = normalize_axes("reduce", options.axes, static_cast<int>(given.shape.size()));
  Fields state = traced.lift_over(inputs, given.shape, axes);
  if (std::ranges::any_of(state, ops::is_differentiated)) {
    Shape kept = given.shape;
    for (const int axis : axes) kept[axis] = 1;
    for (Tensor& x : state) x = ops::joined_last(x, axes);
    state = traced.reduced_in_rounds(state);
    for (Tensor& x : state) x = options.keepdims ? reshape(x, kept) : x;
    return traced.finish(state);
  }
  return traced.finish(
      ops::make_state_reduction(traced.state_merger(), state, axes, options.keepdims));
}

std::vector<Tensor> reduce(const Tensor& x, const Reducer& reducer, const ReduceOptions& options) {
  return reduce(std::vector{x}, reducer, options);
}

}  // namespace tilery
