#include "objects.h"

#include <array>

#include "dialect.h"
#include "tape.h"

namespace tilery::python {
namespace {

TensorObject* newest = nullptr;
std::uint64_t ticks = 0;

}  // namespace

TensorObject::TensorObject(Array&& array)
    : array(std::move(array)), time_(++ticks), older_(std::exchange(newest, this)) {
  if (older_ != nullptr) older_->newer_ = this;
}

TensorObject::~TensorObject() {
  if (older_ != nullptr) older_->newer_ = newer_;
  (newer_ != nullptr ? newer_->older_ : newest) = older_;
}

std::uint64_t TensorObject::clock() { return ticks; }

bool TensorObject::outnumber(std::int64_t count, std::uint64_t time) {
  for (auto* object = newest; object != nullptr && object->time_ > time; object = object->older_) {
    if (--count < 0) return true;
  }
  return false;
}

nb::object to_python(Tensor tensor) { return to_python(Array(std::move(tensor))); }

nb::object to_python(Array&& array) {
  if (pausing_threads > 0) Tape::follow_pause(array);
  nb::object object = nb::inst_alloc(tensor_class);
  new (nb::inst_ptr<TensorObject>(object)) TensorObject(std::move(array));
  nb::inst_mark_ready(object);
  return object;
}

nb::object result_to_python(Array&& array) {
  if (!array.is_scalar() || !current_dialect()) return to_python(std::move(array));
  return to_python(std::move(array).with_access(Array::Access::writable));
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
  // An import takes a microsecond even if it has nothing to do.
  const nb::handle loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  return nb::getattr(loaded ? nb::borrow(loaded) : nb::module_::import_(module), name);
}

}  // namespace tilery::python
