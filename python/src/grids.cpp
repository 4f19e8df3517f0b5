#include "tilery/grids.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

nb::object grids_of(const nb::args& vectors, const std::string& indexing) {
  if (indexing != "xy" && indexing != "ij") {
    throw ValueError("meshgrid: indexing is '" + indexing + "', not 'xy' or 'ij'");
  }
  return to_python(
      meshgrid(to_tensors(vectors), indexing == "xy" ? GridIndexing::xy : GridIndexing::ij));
}

Tensor differences(nb::handle x, Axis axis, std::int64_t n, OperandArgument prepend,
                   OperandArgument append) {
  const auto end = [&](nb::handle given) {
    return given.is_none() ? std::nullopt : std::optional(to_operand(given, x));
  };
  return diff(to_tensor(x), {axis, n, end(prepend), end(append)});
}

}  // namespace

void bind_grids(nb::module_& module) {
  module.def("tril", tril, "x"_a, nb::kw_only(), "k"_a = 0,
             "Zeros above diagonal `k` of each matrix.");
  module.def("triu", triu, "x"_a, nb::kw_only(), "k"_a = 0,
             "Zeros below diagonal `k` of each matrix.");
  module.def("meshgrid", grids_of, "arrays"_a, "indexing"_a = "xy",
             nb::sig("def meshgrid(*arrays: ArrayLike, indexing: str = 'xy') -> list[Tensor]"),
             "Each vector, broadcast along the axes of the others. Nothing is stored.");
  module.def("diff", differences, "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1,
             "prepend"_a = nb::none(), "append"_a = nb::none(),
             "Each element less the one before it, `n` times over.");
}

}  // namespace tilery::python
