#include "functions.h"
#include "tilery/reductions.h"
#include "tilery/statistics.h"

namespace tilery::cli {
namespace {

Function reduction(Tensor (*reduce)(const Tensor&, const ReduceOptions&)) {
  return {"x axis? * keepdims?", [reduce](const Arguments& a) {
            return reduce(a.tensor("x"), {a.axes("axis"), a.flag("keepdims", false)});
          }};
}

Function reduction(Tensor (*reduce)(const Tensor&, const SumOptions&)) {
  return {"x axis? dtype? * keepdims?", [reduce](const Arguments& a) {
            return reduce(a.tensor("x"), {a.axes("axis"), a.flag("keepdims", false), a.dtype()});
          }};
}

Function reduction(Tensor (*reduce)(const Tensor&, const VarianceOptions&)) {
  return {"x axis? * correction? keepdims?", [reduce](const Arguments& a) {
            return reduce(a.tensor("x"),
                          {a.axes("axis"), a.flag("keepdims", false), a.real("correction", 0)});
          }};
}

}  // namespace

FunctionTable reduction_functions() {
  return {
      {"sum", reduction(sum)},
      {"prod", reduction(prod)},
      {"mean", reduction(mean)},
      {"var", reduction(var)},
      {"std", reduction(stddev)},
      {"min", reduction(min)},
      {"max", reduction(max)},
      {"argmin", reduction(argmin)},
      {"argmax", reduction(argmax)},
      {"any", reduction(any)},
      {"all", reduction(all)},
      {"count_nonzero", reduction(count_nonzero)},
      {"nansum", reduction(nansum)},
      {"nanprod", reduction(nanprod)},
      {"nanmean", reduction(nanmean)},
      {"nanvar", reduction(nanvar)},
      {"nanstd", reduction(nanstd)},
      {"nanmin", reduction(nanmin)},
      {"nanmax", reduction(nanmax)},
      {"nanargmin", reduction(nanargmin)},
      {"nanargmax", reduction(nanargmax)},
      {"logsumexp", reduction(logsumexp)},
  };
}

}  // namespace tilery::cli
