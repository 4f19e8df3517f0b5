#include "tilery/scans.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

void define_scan(nb::module_& module, const char* name,
                 Tensor (*scan)(const Tensor&, const CumulativeOptions&), const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, MaybeAxis axis, MaybeDType dtype, bool include_initial, bool exclusive) {
        return scan(x, {axis, exclusive, include_initial, dtype});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "dtype"_a = nb::none(),
      "include_initial"_a = false, "exclusive"_a = false, doc);
}

void define_scan(nb::module_& module, const char* name,
                 Tensor (*scan)(const Tensor&, const ScanOptions&), const char* doc) {
  module.def(
      name,
      [=](const Tensor& x, MaybeAxis axis, bool include_initial, bool exclusive) {
        return scan(x, {axis, exclusive, include_initial});
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "include_initial"_a = false,
      "exclusive"_a = false, doc);
}

}  // namespace

void bind_scans(nb::module_& module) {
  define_scan(module, "cumulative_sum", cumulative_sum,
              "Running sums, by default of the flattened tensor. The dtype is as for `sum`.");
  define_scan(module, "cumulative_prod", cumulative_prod,
              "Running products, by default of the flattened tensor. The dtype is as for `prod`.");
  define_scan(module, "cumulative_min", cumulative_min, "The smallest element so far; NaN wins.");
  define_scan(module, "cumulative_max", cumulative_max, "The largest element so far; NaN wins.");
}

}  // namespace tilery::python
