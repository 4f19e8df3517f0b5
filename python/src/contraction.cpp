#include "tilery/contraction.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

/// `axes` is a count, or the axes of `a` and those of `b`.
Tensor tensordot_over(const Tensor& a, const Tensor& b, nb::handle axes) {
  if (!nb::isinstance<nb::tuple>(axes) && !nb::isinstance<nb::list>(axes)) {
    return tensordot(a, b, to_axis(axes));
  }
  if (nb::len(axes) != 2) {
    throw ValueError("tensordot: axes must be a count or a pair, not " +
                     std::to_string(nb::len(axes)) + " entries");
  }
  return tensordot(a, b, to_axes(axes[0]), to_axes(axes[1]));
}

}  // namespace

void bind_contraction(nb::module_& module) {
  module.def("matmul", matmul, "x1"_a, "x2"_a,
             "`x1 @ x2`: multiplies the matrices in the last two axes and broadcasts the rest.");
  module.def("tensordot", tensordot_over, "x1"_a, "x2"_a, nb::kw_only(), "axes"_a = 2,
             "Sums products over the last `axes` axes of `x1` and the first of `x2`, or over a "
             "pair of lists of axes.");
  module.def(
      "vecdot", [](const Tensor& a, const Tensor& b, Axis axis) { return vecdot(a, b, axis); },
      "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1,
      "The sum of `conj(x1) * x2` along an axis. The others broadcast.");
  module.def("dot", dot, "x1"_a, "x2"_a,
             "As NumPy's: sums products over the last axis of `x1` and the last but one of `x2`.");
  module.def("outer", outer, "x1"_a, "x2"_a, "All products of the flattened `x1` and `x2`.");
  module.def(
      "einsum",
      [](const std::string& subscripts, const nb::args& operands) {
        return einsum(subscripts, to_tensors(operands));
      },
      nb::sig("def einsum(subscripts: str, /, *operands: ArrayLike) -> Tensor"),
      "Einstein's notation as NumPy writes it, such as '...ij,...jk->...ik'.");
  module.def(
      "trace",
      [](const Tensor& x, std::int64_t offset, Axis axis1, Axis axis2, MaybeDType dtype) {
        return trace(x, {offset, axis1, axis2, dtype});
      },
      "x"_a, nb::kw_only(), "offset"_a = 0, "axis1"_a = -2, "axis2"_a = -1, "dtype"_a = nb::none(),
      "The sum of a diagonal, by default of the last two axes.");
}

}  // namespace tilery::python
