#include "ops/over.h"

#include "core/fail.h"
#include "ops/build.h"
#include "ops/reduction_rules.h"
#include "scalar/nan_handling.h"

namespace tilery::ops {

Over Over::choosing(std::string_view operation, const Tensor& x, const ReduceOptions& options) {
  check_has_order(operation, x.dtype());
  Over over(operation, x, options);
  if (over.count() == 0) {
    fail<ValueError>("{}: a reduced axis of shape {} is empty, so there is no element to choose",
                     operation, to_string(x.shape()));
  }
  return over;
}

Tensor Over::reduce(scalar::Reduction reduction, const Tensor& x) const {
  return make_reduction(scalar::reducer(reduction, x.dtype(), count_), x, axes_, keepdims_);
}

Tensor Over::reduce_numbers(scalar::Reduction reduction, const Tensor& x) const {
  return make_reduction(scalar::reducer_skipping_nan(reduction, x.dtype(), count_), x, axes_,
                        keepdims_);
}

DType floating_dtype(const Tensor& x) {
  return kind_of(x.dtype()) < Kind::real ? float64 : x.dtype();
}

}  // namespace tilery::ops
