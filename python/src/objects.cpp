#include "objects.h"

#include <pthread.h>

#include <array>

namespace tilery::python {
namespace {

TensorObject* newest = nullptr;
std::uint64_t ticks = 0;
int forks = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

WritableMemory TensorObject::lend() {
  const Turn turn(*this);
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

TensorObject::Turn::Turn(TensorObject& object) {
  if (object.thread_in_turn_ == std::this_thread::get_id()) return;
  // The threads that had turns do not live on in the child of a fork.
  if (std::exchange(object.forks_, forks) != forks) object.turns_done_ = object.turns_given_;
  const std::uint32_t turn = object.turns_given_++;
  if (object.turns_done_ != turn) {
    void* const state = interpreter.begin_work();
    for (std::uint32_t done = 0; (done = object.turns_done_) != turn;)
      object.turns_done_.wait(done);
    interpreter.end_work(state);
  }
  object.thread_in_turn_ = std::this_thread::get_id();
  object_ = &object;
}

TensorObject::Turn::~Turn() {
  if (object_ == nullptr) return;
  object_->thread_in_turn_ = {};
  if (++object_->turns_done_ != object_->turns_given_) object_->turns_done_.notify_all();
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
