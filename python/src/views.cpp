// What the Python side needs of bases and strides, to give other libraries' functions their
// meaning.

#include <algorithm>

#include "casters.h"
#include "dialect.h"
#include "module.h"
#include "weak.h"

namespace tilery::python {
namespace {

using Self = nb::handle_t<TensorObject>;
using enum Array::Access;

Array& array_of(Self self) { return to_tensor_object(self).array; }

Array copy(const Array& x, nb::handle axes) {
  if (axes.is_none()) return x.copy();
  const Shape listed = to_integers(axes);
  const std::vector<int> order(listed.begin(), listed.end());
  if (!std::ranges::is_permutation(listed, x.layout().order())) {
    throw ValueError(to_string(listed) + " is no order of the axes of shape " +
                     to_string(x.layout().shape()));
  }
  return x.copy(order);
}

Array strided(const Array& x, const Shape& shape, const Shape& strides, std::int64_t offset,
              MaybeDType dtype, nb::handle writeable) {
  Array view = x.strided(shape, strides, offset, dtype.value_or(x.dtype()));
  if (writeable.is_none() || view.access() == immutable) return view;
  if (!nb::bool_(writeable)) return std::move(view).with_access(read_only);
  return view.base_is_writable() ? std::move(view).with_access(writable) : view;
}

}  // namespace

void bind_views(nb::module_& module) {
  module.def("_copy", copy, "x"_a, "axes"_a = nb::none(),
             nb::sig("def _copy(x: ArrayLike, axes: Integers | None = None) -> Tensor"),
             "A new base, with `axes` slowest first. By default it is row-major.");
  module.def(
      "_strided", strided, "x"_a, "shape"_a, "strides"_a, "offset"_a = 0, nb::kw_only(),
      "dtype"_a = nb::none(), "writeable"_a = nb::none(),
      nb::sig("def _strided(x: ArrayLike, shape: Integers, strides: Integers, offset: int = 0, *, "
              "dtype: DTypeLike | None = None, writeable: bool | None = None) -> Tensor"),
      "Any view of the base of `x`, in bytes from its first element.");
  module.def("_stored_copy", [](Self x) { return array_of(x).stored_copy(); });
  module.def("_update", [](Self x, Self value) {
    array_of(x).update(array_of(value), call_rules.exports_are_views);
  });
  module.def("_note_write", [](Self x) { array_of(x).note_write(); });
  module.def("_may_lend", [](Self x) { return array_of(x).may_lend(); });
  module.def("_scalar", [](const Array& x) { return x.scalar(); });
  module.def("_weak", [](Self x) -> nb::typed<nb::object, TensorObject> {
    return weak_tensor(array_of(x).value());
  });
  module.def("_is_weak", [](nb::handle x) { return is_weak(x); }, "x"_a.none());
  module.def("_rebind", [](Self x, Self other) { array_of(x) = Array(array_of(other)); });
  module.def("_is_writeable", [](Self x) { return array_of(x).access() == writable; });
  module.def("_is_scalar", [](Self x) { return array_of(x).is_scalar(); });
  module.def("_is_row_major", [](Self x) { return array_of(x).layout().is_row_major(); });
  module.def(
      "_axes_in_memory",
      [](Self x) {
        const std::vector<int> order = array_of(x).layout().order();
        return Shape(order.begin(), order.end());
      },
      "Slowest first, as NumPy's iterator takes them.");
  module.def("_offset", [](Self x) { return array_of(x).byte_offset(); });
  module.def("_base_id",
             [](Self x) { return reinterpret_cast<std::uintptr_t>(array_of(x).identity()); });
  module.def("_dtype_of", [](Self x) { return array_of(x).dtype(); });
  module.def("_device_of", [](Self x) { return array_of(x).device(); });
}

}  // namespace tilery::python
