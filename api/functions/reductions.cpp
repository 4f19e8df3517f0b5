#include "tilery/reductions.h"

#include <fmt/core.h>

#include "api/table.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/scans.h"
#include "tilery/statistics.h"

namespace tilery::api {
namespace {

void add_reduction(Family& f, std::string name, std::string_view doc, decltype(&mean) reduce) {
  f.add(name + "(x; axis=None, *, keepdims=False)", doc,
        [=](Tensor x, Axes axes, bool keepdims) { return reduce(x, {std::move(axes), keepdims}); });
}

void add_reduction(Family& f, std::string name, std::string_view doc, decltype(&sum) reduce) {
  f.add(name + "(x; axis=None, dtype=None, *, keepdims=False)", doc,
        [=](Tensor x, Axes axes, std::optional<DType> dtype, bool keepdims) {
          return reduce(x, {std::move(axes), keepdims, dtype});
        });
}

void add_reduction(Family& f, std::string name, std::string_view doc, decltype(&var) reduce) {
  f.add(name + "(x; axis=None, *, correction=0.0, keepdims=False)", doc,
        [=](Tensor x, Axes axes, double correction, bool keepdims) {
          return reduce(x, {std::move(axes), keepdims, correction});
        });
}

/// `x` in the dtype in which a moment is to be computed.
Tensor in_floats(std::string_view name, const Tensor& x, std::optional<DType> dtype) {
  if (!dtype) return x;
  if (isdtype(*dtype, "real floating") || isdtype(*dtype, "complex floating")) {
    return astype(x, *dtype);
  }
  throw TypeError(fmt::format("{}: dtype must be floating, not {}", name, tilery::name(*dtype)));
}

/// NumPy's, which have a `dtype`, where the standard's `mean` and `var` have none.
void add_moment(Family& f, std::string name, std::string_view doc, decltype(&nanmean) reduce) {
  f.add(name + "(x; axis=None, *, dtype=None, keepdims=False)", doc,
        [=](Tensor x, Axes axes, std::optional<DType> dtype, bool keepdims) {
          return reduce(in_floats(name, x, dtype), {std::move(axes), keepdims});
        });
}

void add_moment(Family& f, std::string name, std::string_view doc, decltype(&nanvar) reduce) {
  f.add(name + "(x; axis=None, *, dtype=None, correction=0.0, keepdims=False)", doc,
        [=](Tensor x, Axes axes, std::optional<DType> dtype, double correction, bool keepdims) {
          return reduce(in_floats(name, x, dtype), {std::move(axes), keepdims, correction});
        });
}

void add_scan(Family& f, std::string name, std::string_view doc, decltype(&cumulative_sum) run) {
  f.add(name + "(x; axis=None, dtype=None, *, include_initial=False, exclusive=False)", doc,
        [=](Tensor x, std::optional<int> axis, std::optional<DType> dtype, bool include_initial,
            bool exclusive) { return run(x, {axis, exclusive, include_initial, dtype}); });
}

void add_scan(Family& f, std::string name, std::string_view doc, decltype(&cumulative_min) run) {
  f.add(name + "(x; axis=None, *, include_initial=False, exclusive=False)", doc,
        [=](Tensor x, std::optional<int> axis, bool include_initial, bool exclusive) {
          return run(x, {axis, exclusive, include_initial});
        });
}

void add_plain_reductions(Family& f) {
  f.gives = Gives::ordered_values;
  add_reduction(f, "sum", "The sum. Integers add up in 64 bits unless `dtype` says otherwise.",
                sum);
  add_reduction(f, "prod",
                "The product. Integers multiply in 64 bits unless `dtype` says otherwise.", prod);
  add_reduction(f, "mean", "The average. Integers give float64, and no elements give NaN.", mean);
  add_reduction(f, "var", "The variance. A `correction` or `ddof` of 1 gives that of a sample.",
                var);
  add_reduction(f, "std",
                "The standard deviation. A `correction` or `ddof` of 1 gives that of a sample.",
                stddev);
  add_reduction(f, "min", "The smallest element; NaN wins.", min);
  add_reduction(f, "max", "The largest element; NaN wins.", max);
  add_reduction(f, "argmin", "The place of the first NaN, or else of the first smallest element.",
                argmin);
  add_reduction(f, "argmax", "The place of the first NaN, or else of the first largest element.",
                argmax);
  add_reduction(f, "any", "Whether some element is not 0.", any);
  add_reduction(f, "all", "Whether no element is 0.", all);
  add_reduction(f, "count_nonzero", "How many elements are not 0.", count_nonzero);
}

void add_missing_values(Family& f) {
  f.gives = Gives::ordered_values;
  add_reduction(f, "nansum", "`sum`, passing over NaN.", nansum);
  add_reduction(f, "nanprod", "`prod`, passing over NaN.", nanprod);
  add_moment(f, "nanmean", "`mean`, passing over NaN.", nanmean);
  add_moment(f, "nanvar", "`var`, passing over NaN.", nanvar);
  add_moment(f, "nanstd", "`std`, passing over NaN.", nanstd);
  add_reduction(f, "nanmin", "`min`, passing over NaN. Only NaN gives NaN.", nanmin);
  add_reduction(f, "nanmax", "`max`, passing over NaN. Only NaN gives NaN.", nanmax);
  add_reduction(f, "nanargmin", "`argmin`, passing over NaN. Only NaN is a ValueError.", nanargmin);
  add_reduction(f, "nanargmax", "`argmax`, passing over NaN. Only NaN is a ValueError.", nanargmax);
  f.add("nan_to_num(x, *, nan=0.0, posinf=None, neginf=None)",
        "Replaces NaN and the infinities, by default with 0 and the dtype's extremes.",
        [](Tensor x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
          return nan_to_num(x, {nan, posinf, neginf});
        });
}

void add_softmax(Family& f) {
  f.gives = Gives::ordered_values;
  f.add("softmax(x, axis=None)",
        "`exp(x)` over its sum along `axis`; by default, as in SciPy, over all elements.", softmax);
  f.add("log_softmax(x, axis=None)",
        "The logarithm of `softmax`, accurate where that is near 0 or 1.", log_softmax);
  add_reduction(f, "logsumexp", "`log(sum(exp(x)))`, with no overflow on the way.", logsumexp);
}

void add_scans(Family& f) {
  f.gives = Gives::ordered_values;
  add_scan(f, "cumulative_sum",
           "Running sums, by default of the flattened tensor. The dtype is as for `sum`.",
           cumulative_sum);
  add_scan(f, "cumulative_prod",
           "Running products, by default of the flattened tensor. The dtype is as for `prod`.",
           cumulative_prod);
  add_scan(f, "cumulative_min", "The smallest element so far; NaN wins.", cumulative_min);
  add_scan(f, "cumulative_max", "The largest element so far; NaN wins.", cumulative_max);
}

}  // namespace

void add_reductions(Table& table) {
  add_plain_reductions(table.emplace_back("Reductions", "reductions.h"));
  add_missing_values(table.emplace_back("[Missing values](statistics.md)", "statistics.h"));
  add_softmax(table.emplace_back("[Softmax](statistics.md#softmax)", "statistics.h"));
  add_scans(table.emplace_back("[Scans](statistics.md#scans)", "scans.h"));
}

}  // namespace tilery::api
