#include "ops/reductions/over.h"
#include "ops/transforms/rules.h"
#include "tilery/elementwise.h"
#include "tilery/statistics.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using scalar::Reduction;

/// Values less their maximum over some axes, so that no exponential overflows.
struct BelowPeak {
  BelowPeak(std::string_view operation, const Tensor& x, const Axes& axes)
      : over(operation, x, ReduceOptions{.axes = axes, .keepdims = true}),
        result_dtype(ops::floating_dtype(x)) {
    ops::check_has_order(operation, x.dtype());
    values = astype(x, accumulating_dtype(result_dtype));
    peak = over.reduce(Reduction::max, stop_gradient(values));
  }

  /// The peak, or 0 where it is not finite and so would leave only NaN.
  Tensor shift() const { return where(isfinite(peak), peak, 0); }

  /// log(sum(exp(values - shift()))). The peak's own 1 stays out of the sum, where it would round
  /// away all that a dominant peak leaves of the result.
  Tensor log_total() const {
    const auto compute = [&](const ops::Tensors& below) {
      const Tensor is_peak = equal(below[0], 0);
      const Tensor peaks = over.reduce(Reduction::sum, astype(is_peak, values.dtype()));
      const Tensor rest = over.reduce(Reduction::sum, where(is_peak, 0, exp(below[0])));
      return ops::Tensors{log1p(add(subtract(peaks, 1), rest))};
    };
    const auto rule = [over = over](const ops::Forward& call) {
      const Tensor shares = exp(subtract(call.operands[0], call.results[0]));
      return ops::Tangents{over.reduce(Reduction::sum, ops::chain(shares, call.tangent(0)))};
    };
    return ops::with_rule("logsumexp", {subtract(values, shift())}, compute, rule)[0];
  }

  ops::Over over;
  DType result_dtype;
  Tensor values;
  Tensor peak;
};

}  // namespace

Tensor softmax(const Tensor& x, const Axes& axes) {
  const BelowPeak row("softmax", x, axes);
  const Tensor weights = exp(subtract(row.values, row.peak));
  return astype(divide(weights, row.over.reduce(Reduction::sum, weights)), row.result_dtype);
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  const BelowPeak row("log_softmax", x, axes);
  return astype(subtract(subtract(row.values, row.shift()), row.log_total()), row.result_dtype);
}

Tensor logsumexp(const Tensor& x, const ReduceOptions& options) {
  const BelowPeak row("logsumexp", x, options.axes);
  const Tensor kept = astype(add(row.shift(), row.log_total()), row.result_dtype);
  return options.keepdims ? kept : squeeze(kept, row.over.axes());
}

}  // namespace tilery
