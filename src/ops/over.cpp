#include "ops/over.h"

#include <array>
#include <bit>
#include <cmath>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/elementwise_apply.h"
#include "ops/reduction_rules.h"
#include "scalar/moments.h"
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

Tensor Over::mean(const Tensor& values, DType source, const Operand& count) const {
  const DType dtype = values.dtype();
  const auto real = [&](const Operand& x) {
    return to_tensor(operation_, x, real_dtype(dtype), values.device());
  };
  const Tensor total = reduce(scalar::Reduction::sum, values);
  const bool sum_fits = kind_of(source) < Kind::real || source == float16;
  if (sum_fits) return divide(total, real(count));
  // The same pass sums the elements at a scale at which they cannot overflow.
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count_)));
  const Tensor factor = real(std::ldexp(0.5, -bits));
  const Tensor scaled =
      make_elementwise(operation_, scalar::scale_function(dtype), std::array{factor, values});
  return make_elementwise(
      operation_, scalar::mean_function(dtype),
      std::array{real(count), factor, reduce(scalar::Reduction::sum, scaled), total});
}

Tensor Over::Spread::variance() const { return multiply(multiply(scaled, unit), unit); }
Tensor Over::Spread::deviation() const { return multiply(sqrt(scaled), unit); }

Over::Spread Over::spread(const Tensor& x, const Operand& freedom, bool skips_nan) const {
  const auto& reducer = (skips_nan ? scalar::reducer_skipping_nan : scalar::reducer)(
      scalar::Reduction::squared_deviations, x.dtype(), count_);
  const auto part = [&](int number) {
    return make_reduction(reducer, x, axes_, keepdims_, number);
  };
  return {divide(part(0), to_tensor(operation_, freedom, reducer.result, x.device())), part(1)};
}

DType floating_dtype(const Tensor& x) {
  return kind_of(x.dtype()) < Kind::real ? float64 : x.dtype();
}

}  // namespace tilery::ops
