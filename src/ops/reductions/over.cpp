#include "ops/reductions/over.h"

#include <array>
#include <bit>
#include <cmath>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/reductions/derivatives.h"
#include "ops/transforms/annotations.h"
#include "scalar/reducers.h"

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
      make_elementwise(operation_, function(scalar::Op::scale, dtype), std::array{factor, values});
  return make_elementwise(
      operation_, function(scalar::Op::mean, dtype),
      std::array{real(count), factor, reduce(scalar::Reduction::sum, scaled), total});
}

Tensor Over::spread(Spread wanted, const Tensor& x, const Operand& freedom, bool skips_nan) const {
  const DType dtype = real_dtype(x.dtype());
  const auto& reducer = (skips_nan ? scalar::reducer_skipping_nan : scalar::reducer)(
      scalar::Reduction::squared_deviations, dtype, count_);
  const Tensor divisor = to_tensor(operation_, freedom, reducer.result, x.device());
  if (is_differentiated(x)) {
    const auto compute = [&](const Tensors& own) {
      const Differentiating none(0);
      return Tensors{spread(wanted, own[0], own[1], skips_nan)};
    };
    const auto rule = [=, axes = axes_](const Forward& call) {
      return Tangents{spread_tangent(call, axes, wanted == Spread::deviation, skips_nan)};
    };
    const auto variance = [own = *this, skips_nan](const Tensors& given) {
      return Tensors{own.spread(Spread::variance, given[0], given[1], skips_nan)};
    };
    return with_rule(std::string(operation_), {x, divisor}, compute, rule,
                     {.square = wanted == Spread::deviation ? variance : TensorFunction()})[0];
  }
  const auto of_reals = [&](const Tensor& values) {
    const Tensor scaled = divide(make_reduction(reducer, values, axes_, keepdims_, 0), divisor);
    const Tensor unit = make_reduction(reducer, values, axes_, keepdims_, 1);
    return multiply(wanted == Spread::variance ? multiply(scaled, unit) : sqrt(scaled), unit);
  };
  if (dtype == x.dtype()) return astype(of_reals(x), dtype);
  // Each part has a unit of its own, since one may dwarf all that the other varies by.
  const auto of_part = [&](const Tensor& part) {
    return of_reals(skips_nan ? where(isnan(x), NAN, part) : part);
  };
  const Tensor first = of_part(real(x));
  const Tensor second = of_part(imag(x));
  return wanted == Spread::variance ? add(first, second) : hypot(first, second);
}

DType floating_dtype(const Tensor& x) {
  return kind_of(x.dtype()) < Kind::real ? float64 : x.dtype();
}

}  // namespace tilery::ops
