#include "objects.h"

#include <array>

namespace tilery::python {

nb::object to_python(Tensor tensor) {
  nb::object object = nb::inst_alloc(tensor_class);
  new (nb::inst_ptr<TensorObject>(object)) TensorObject{std::move(tensor)};
  nb::inst_mark_ready(object);
  return object;
}

nb::object to_python(DType dtype) {
  // One object for each, so that `x.dtype is float32` holds.
  static std::array<nb::handle, dtype_count> objects;
  nb::handle& object = objects[static_cast<std::size_t>(dtype)];
  if (!object) object = nb::cast(DTypeObject{dtype}).release();
  return nb::borrow(object);
}

nb::object to_python(Device device) { return nb::cast(DeviceObject{device}); }

nb::object to_python(const Shape& shape) {
  nb::list extents;
  for (const std::int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

nb::object to_python(const std::vector<Tensor>& tensors) {
  nb::list objects;
  for (const Tensor& tensor : tensors) objects.append(to_python(tensor));
  return objects;
}

nb::object python_function(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

}  // namespace tilery::python
