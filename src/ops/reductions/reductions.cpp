#include "tilery/reductions.h"

#include <cmath>

#include "core/fail.h"
#include "ops/reductions/over.h"
#include "scalar/reducers.h"
#include "tilery/elementwise.h"

namespace tilery {
namespace {

using ops::floating_dtype;
using ops::Over;
using scalar::Reduction;

Tensor total(std::string_view operation, Reduction reduction, const Tensor& x,
             const SumOptions& options) {
  const DType dtype = ops::total_dtype(operation, x.dtype(), options.dtype);
  return Over(operation, x, options).reduce(reduction, astype(x, dtype));
}

Tensor extreme(std::string_view operation, Reduction reduction, const Tensor& x,
               const ReduceOptions& options) {
  return Over::choosing(operation, x, options).reduce(reduction, x);
}

Tensor spread(std::string_view operation, Over::Spread wanted, const Tensor& x,
              const VarianceOptions& options) {
  const Over over(operation, x, options);
  const double freedom = static_cast<double>(over.count()) - options.correction;
  return over.spread(wanted, astype(x, floating_dtype(x)), freedom > 0 ? freedom : std::nan(""),
                     false);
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
  return astype(over.mean(astype(x, accumulating_dtype(dtype)), x.dtype(), over.count()), dtype);
}

Tensor var(const Tensor& x, const VarianceOptions& options) {
  return spread("var", Over::Spread::variance, x, options);
}

Tensor stddev(const Tensor& x, const VarianceOptions& options) {
  return spread("std", Over::Spread::deviation, x, options);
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
  const Over over("count_nonzero", x, options);
  // Narrow counters fill more lanes.
  const DType counter = over.count() <= UINT32_MAX ? uint32 : int64;
  return astype(over.reduce(Reduction::sum, astype(astype(x, bool_), counter)), int64);
}

}  // namespace tilery
