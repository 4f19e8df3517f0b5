#include "objects.h"

#include <array>

namespace tilery::python {
namespace {

TensorObject* newest = nullptr;
std::uint64_t ticks = 0;

}  // namespace

WritableMemory TensorObject::lend() {
  const auto turn = take_turn();
  was_lent = true;
  return shared.lend();
}

std::uint64_t TensorObject::clock() { return ticks; }

std::vector<Tensor> TensorObject::newer_than(std::uint64_t time) {
  std::vector<Tensor> tensors;
  for (auto* object = newest; object != nullptr && object->time_ > time; object = object->older_) {
    tensors.push_back(object->shared.peek());
  }
  return tensors;
}

std::unique_lock<std::mutex> TensorObject::take_turn() {
  std::unique_lock turn(assigning_, std::try_to_lock);
  if (!turn) {
    void* const state = interpreter.begin_work();
    turn.lock();
    interpreter.end_work(state);
  }
  return turn;
}

void TensorObject::enlist() {
  time_ = ++ticks;
  newer_ = nullptr;
  older_ = std::exchange(newest, this);
  if (older_ != nullptr) older_->newer_ = this;
}

void TensorObject::delist() {
  if (older_ != nullptr) older_->newer_ = newer_;
  (newer_ != nullptr ? newer_->older_ : newest) = older_;
}

nb::object to_python(Tensor tensor) { return to_python(SharedTensor(std::move(tensor))); }

nb::object to_python(SharedTensor tensor) {
  nb::object object = nb::inst_alloc(tensor_class);
  new (nb::inst_ptr<TensorObject>(object)) TensorObject(std::move(tensor));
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
