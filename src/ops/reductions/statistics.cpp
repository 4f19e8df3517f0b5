#include "tilery/statistics.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/reductions/over.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"

namespace tilery {
namespace {

using ops::Over;
using scalar::Reduction;

bool can_be_nan(const Tensor& x) { return kind_of(x.dtype()) >= Kind::real; }

Tensor nan_replaced(const Tensor& x, int number) {
  return can_be_nan(x) ? where(isnan(x), number, x) : x;
}

/// The elements that are not NaN, in the same pass as another reduction.
Tensor count_numbers(const Over& over, const Tensor& x) {
  // Counts in 32 bits fill twice the lanes.
  const DType counter = over.count() <= INT32_MAX ? int32 : int64;
  return astype(over.reduce(Reduction::sum, astype(equal(x, x), counter)), float64);
}

Tensor nan_total(std::string_view operation, Reduction reduction, const Tensor& x,
                 const SumOptions& options) {
  const DType dtype = ops::total_dtype(operation, x.dtype(), options.dtype);
  const Tensor numbers = nan_replaced(x, reduction == Reduction::prod ? 1 : 0);
  return Over(operation, x, options).reduce(reduction, astype(numbers, dtype));
}

Tensor nan_spread(std::string_view operation, Over::Spread wanted, const Tensor& x,
                  const VarianceOptions& options) {
  const Over over(operation, x, options);
  const Tensor values = astype(x, ops::floating_dtype(x));
  const Tensor freedom = subtract(count_numbers(over, values), options.correction);
  return over.spread(wanted, values, where(greater(freedom, 0), freedom, NAN), true);
}

Tensor nan_extreme(std::string_view operation, Reduction reduction, const Tensor& x,
                   const ReduceOptions& options) {
  const Over over = Over::choosing(operation, x, options);
  return can_be_nan(x) ? over.reduce_numbers(reduction, x) : over.reduce(reduction, x);
}

Tensor nan_position(std::string_view operation, Reduction reduction, const Tensor& x,
                    const ReduceOptions& options) {
  Tensor positions = nan_extreme(operation, reduction, x, options);
  if (!can_be_nan(x)) return positions;
  const Tensor missing =
      count_nonzero(greater_equal(positions, Over(operation, x, options).count()));
  ops::check(greater(missing, 0), missing,
             [=, count = positions.size()](std::int64_t some) {
               fail<ValueError>(
                   "{}: {} of {} slices hold only NaN, so there is no element to choose", operation,
                   some, count);
             },
             {positions});
  return positions;
}

}  // namespace

Tensor nansum(const Tensor& x, const SumOptions& options) {
  return nan_total("nansum", Reduction::sum, x, options);
}

Tensor nanprod(const Tensor& x, const SumOptions& options) {
  return nan_total("nanprod", Reduction::prod, x, options);
}

Tensor nanmean(const Tensor& x, const ReduceOptions& options) {
  const Over over("nanmean", x, options);
  const DType dtype = ops::floating_dtype(x);
  const Tensor values = astype(x, accumulating_dtype(dtype));
  return astype(over.mean(nan_replaced(values, 0), x.dtype(), count_numbers(over, values)), dtype);
}

Tensor nanvar(const Tensor& x, const VarianceOptions& options) {
  return nan_spread("nanvar", Over::Spread::variance, x, options);
}

Tensor nanstd(const Tensor& x, const VarianceOptions& options) {
  return nan_spread("nanstd", Over::Spread::deviation, x, options);
}

Tensor nanmin(const Tensor& x, const ReduceOptions& options) {
  return nan_extreme("nanmin", Reduction::min, x, options);
}

Tensor nanmax(const Tensor& x, const ReduceOptions& options) {
  return nan_extreme("nanmax", Reduction::max, x, options);
}

Tensor nanargmin(const Tensor& x, const ReduceOptions& options) {
  return nan_position("nanargmin", Reduction::argmin, x, options);
}

Tensor nanargmax(const Tensor& x, const ReduceOptions& options) {
  return nan_position("nanargmax", Reduction::argmax, x, options);
}

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options) {
  if (!can_be_nan(x)) return x;
  const FloatInfo info = finfo(x.dtype());
  const auto part = [&](double number) {
    return ops::to_tensor("nan_to_num", number, info.dtype, x.device());
  };
  const std::array args{part(options.nan), part(options.posinf.value_or(info.max)),
                        part(options.neginf.value_or(info.min)), x};
  return ops::make_elementwise("nan_to_num", function(scalar::Op::nan_to_num, x.dtype()), args);
}

}  // namespace tilery
