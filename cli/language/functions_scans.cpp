#include "functions.h"
#include "tilery/scans.h"

namespace tilery::cli {
namespace {

ScanOptions scan_options(const Arguments& a) {
  return {a.optional_axis("axis"), a.flag("exclusive", false), a.flag("include_initial", false)};
}

Function running(Tensor (*scan)(const Tensor&, const CumulativeOptions&)) {
  return {"x axis? dtype? * include_initial? exclusive?", [scan](const Arguments& a) {
            const auto [axis, exclusive, include_initial] = scan_options(a);
            return scan(a.tensor("x"), {axis, exclusive, include_initial, a.dtype()});
          }};
}

Function running(Tensor (*scan)(const Tensor&, const ScanOptions&)) {
  return {"x axis? * include_initial? exclusive?",
          [scan](const Arguments& a) { return scan(a.tensor("x"), scan_options(a)); }};
}

}  // namespace

FunctionTable scan_functions() {
  return {
      {"cumulative_sum", running(cumulative_sum)},
      {"cumulative_prod", running(cumulative_prod)},
      {"cumulative_min", running(cumulative_min)},
      {"cumulative_max", running(cumulative_max)},
  };
}

}  // namespace tilery::cli
