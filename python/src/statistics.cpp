#include "tilery/statistics.h"

#include <nanobind/stl/optional.h>

#include "casters.h"
#include "module.h"

namespace tilery::python {

// Those with the signature of a reduction are in reductions.cpp.
void bind_statistics(nb::module_& module) {
  module.def(
      "nan_to_num",
      [](const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
        return nan_to_num(x, {nan, posinf, neginf});
      },
      "x"_a, nb::kw_only(), "nan"_a = 0.0, "posinf"_a = nb::none(), "neginf"_a = nb::none(),
      "Replaces NaN and the infinities, by default with 0 and the dtype's extremes.");
  module.def("softmax", softmax, "x"_a, "axis"_a = nb::none(),
             "`exp(x)` over its sum along `axis`; by default, as in SciPy, over all elements.");
  module.def("log_softmax", log_softmax, "x"_a, "axis"_a = nb::none(),
             "The logarithm of `softmax`, accurate where that is near 0 or 1.");
}

}  // namespace tilery::python
