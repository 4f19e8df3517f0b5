#include "tilery/reductions.h"

#include "casters.h"
#include "module.h"
#include "tilery/statistics.h"

namespace tilery::python {
namespace {

template <class Options>
using Reduction = Tensor (*)(const Tensor&, const Options&);

void define(nb::module_& module, const char* name, Reduction<ReduceOptions> reduce,
            const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, const Axes& axes, bool keepdims) { return reduce(x, {axes, keepdims}); },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "keepdims"_a = false, doc);
}

void define(nb::module_& module, const char* name, Reduction<SumOptions> reduce, const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, const Axes& axes, MaybeDType dtype, bool keepdims) {
        return reduce(x, {axes, keepdims, dtype});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(), "keepdims"_a = false,
      doc);
}

void define(nb::module_& module, const char* name, Reduction<VarianceOptions> reduce,
            const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, const Axes& axes, double correction, bool keepdims) {
        return reduce(x, {axes, keepdims, correction});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "correction"_a = 0.0, "keepdims"_a = false, doc);
}

}  // namespace

void bind_reductions(nb::module_& module) {
  define(module, "sum", sum, "The sum. Integers add up in 64 bits unless `dtype` says otherwise.");
  define(module, "prod", prod,
         "The product. Integers multiply in 64 bits unless `dtype` says otherwise.");
  define(module, "mean", mean, "The average. Integers give float64, and no elements give NaN.");
  define(module, "var", var, "The variance. A `correction` of 1 gives that of a sample.");
  define(module, "std", stddev,
         "The standard deviation. A `correction` of 1 gives that of a sample.");
  define(module, "min", min, "The smallest element; NaN wins.");
  define(module, "max", max, "The largest element; NaN wins.");
  define(module, "argmin", argmin,
         "The place of the first NaN, or else of the first smallest element.");
  define(module, "argmax", argmax,
         "The place of the first NaN, or else of the first largest element.");
  define(module, "any", any, "Whether some element is not 0.");
  define(module, "all", all, "Whether no element is 0.");
  define(module, "count_nonzero", count_nonzero, "How many elements are not 0.");

  define(module, "nansum", nansum, "`sum`, passing over NaN.");
  define(module, "nanprod", nanprod, "`prod`, passing over NaN.");
  define(module, "nanmean", nanmean, "`mean`, passing over NaN.");
  define(module, "nanvar", nanvar, "`var`, passing over NaN.");
  define(module, "nanstd", nanstd, "`std`, passing over NaN.");
  define(module, "nanmin", nanmin, "`min`, passing over NaN. Only NaN gives NaN.");
  define(module, "nanmax", nanmax, "`max`, passing over NaN. Only NaN gives NaN.");
  define(module, "nanargmin", nanargmin, "`argmin`, passing over NaN. Only NaN is a ValueError.");
  define(module, "nanargmax", nanargmax, "`argmax`, passing over NaN. Only NaN is a ValueError.");
  define(module, "logsumexp", logsumexp, "`log(sum(exp(x)))`, with no overflow on the way.");
}

}  // namespace tilery::python
