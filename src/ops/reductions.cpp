#include "tilery/reductions.h"

#include <cmath>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/reduction_rules.h"
#include "scalar/reducers.h"
#include "tilery/elementwise.h"

namespace tilery {
namespace {

using scalar::Reduction;

/// The axes of a shape that a reduction removes, checked.
class Over {
 public:
  template <class Options>
  Over(std::string_view operation, const Tensor& x, const Options& options)
      : axes_(normalize_axes(operation, options.axes, x.ndim())), keepdims_(options.keepdims) {
    for (const int axis : axes_) count_ *= x.shape()[axis];
  }

  /// The elements that go into each result.
  std::int64_t count() const { return count_; }

  Tensor reduce(Reduction reduction, const Tensor& x) const {
    return ops::make_reduction(scalar::reducer(reduction, x.dtype(), count_), x, axes_, keepdims_);
  }

 private:
  std::vector<int> axes_;
  bool keepdims_;
  std::int64_t count_ = 1;
};

Tensor total(std::string_view operation, Reduction reduction, const Tensor& x,
             const SumOptions& options) {
  const DType dtype = ops::total_dtype(operation, x.dtype(), options.dtype);
  return Over(operation, x, options).reduce(reduction, astype(x, dtype));
}

Tensor extreme(std::string_view operation, Reduction reduction, const Tensor& x,
               const ReduceOptions& options) {
  ops::check_has_order(operation, x.dtype());
  const Over over(operation, x, options);
  if (over.count() == 0) {
    fail<ValueError>("{}: a reduced axis of shape {} is empty, so there is no element to choose",
                     operation, to_string(x.shape()));
  }
  return over.reduce(reduction, x);
}

DType floating_dtype(const Tensor& x) {
  return kind_of(x.dtype()) < Kind::real ? float64 : x.dtype();
}

/// In float32 for halves, so that the caller rounds once.
Tensor variance(std::string_view operation, const Tensor& x, const VarianceOptions& options) {
  const Over over(operation, x, options);
  const double freedom = static_cast<double>(over.count()) - options.correction;
  return divide(over.reduce(Reduction::squared_deviations, astype(x, floating_dtype(x))),
                freedom > 0 ? freedom : std::nan(""));
}

}  // namespace

DType ops::total_dtype(std::string_view operation, DType input, std::optional<DType> wanted) {
  const Kind kind = kind_of(input);
  const DType widest_integer = kind == Kind::unsigned_integer ? uint64 : int64;
  const DType dtype = wanted.value_or(kind < Kind::real ? widest_integer : input);
  if (kind == Kind::complex && kind_of(dtype) != Kind::complex && dtype != bool_) {
    fail<TypeError>("{}: a result of {} would drop the imaginary part of {}", operation,
                    name(dtype), name(input));
  }
  return dtype;
}

void ops::check_has_order(std::string_view operation, DType dtype) {
  if (kind_of(dtype) != Kind::complex) return;
  fail<TypeError>("{}: not defined for {}, which has no order", operation, name(dtype));
}

Tensor sum(const Tensor& x, const SumOptions& options) {
  return total("sum", Reduction::sum, x, options);
}

Tensor prod(const Tensor& x, const SumOptions& options) {
  return total("prod", Reduction::prod, x, options);
}

Tensor mean(const Tensor& x, const ReduceOptions& options) {
  const Over over("mean", x, options);
  const DType dtype = floating_dtype(x);
  const Tensor summed = over.reduce(Reduction::sum, astype(x, is_half(dtype) ? float32 : dtype));
  return astype(divide(summed, over.count()), dtype);
}

Tensor var(const Tensor& x, const VarianceOptions& options) {
  return astype(variance("var", x, options), real_dtype(floating_dtype(x)));
}

Tensor stddev(const Tensor& x, const VarianceOptions& options) {
  return astype(sqrt(variance("std", x, options)), real_dtype(floating_dtype(x)));
}

Tensor min(const Tensor& x, const ReduceOptions& options) {
  return extreme("min", Reduction::min, x, options);
}

Tensor max(const Tensor& x, const ReduceOptions& options) {
  return extreme("max", Reduction::max, x, options);
}

Tensor argmin(const Tensor& x, const ReduceOptions& options) {
  return extreme("argmin", Reduction::argmin, x, options);
}

Tensor argmax(const Tensor& x, const ReduceOptions& options) {
  return extreme("argmax", Reduction::argmax, x, options);
}

Tensor any(const Tensor& x, const ReduceOptions& options) {
  return Over("any", x, options).reduce(Reduction::sum, astype(x, bool_));
}

Tensor all(const Tensor& x, const ReduceOptions& options) {
  return Over("all", x, options).reduce(Reduction::prod, astype(x, bool_));
}

Tensor count_nonzero(const Tensor& x, const ReduceOptions& options) {
  return Over("count_nonzero", x, options).reduce(Reduction::sum, astype(astype(x, bool_), int64));
}

}  // namespace tilery
