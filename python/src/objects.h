#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <thread>
#include <utility>

#include "interpreter.h"
#include "tilery/interop.h"

// What Python's Tensor, DType and Device hold. The library's own types are converted, not bound, so
// that a function which takes a dtype also takes NumPy's, or its name.
namespace tilery::python {

namespace nb = nanobind;

/// All of it is used under the GIL, which any evaluation releases.
class TensorObject {
 public:
  explicit TensorObject(SharedTensor shared) : shared(std::move(shared)) { enlist(); }
  TensorObject(const TensorObject&) = delete;
  TensorObject& operator=(const TensorObject&) = delete;
  ~TensorObject() { delist(); }

  /// Calls `change` with the tensor, which it may rebind.
  template <class Change>
  void modify(Change change) {
    const Turn turn(*this);
    change(shared.withdraw());
    was_assigned = true;
    delist();
    enlist();
  }

  /// `shared`, once no other thread is assigning to it: that may be writing to its memory.
  SharedTensor& settled() {
    if (turns_given_ != turns_done_) const Turn wait(*this);
    return shared;
  }

  WritableMemory lend();

  /// Counts the objects that have been made or modified.
  static std::uint64_t clock();
  /// The tensors of the living objects that were made or modified after `time`.
  static std::vector<Tensor> newer_than(std::uint64_t time);

  SharedTensor shared;
  bool was_assigned = false;
  bool was_lent = false;

 private:
  /// Threads that assign to parts of one tensor take turns, in order, so that no part is lost.
  class Turn {
   public:
    explicit Turn(TensorObject& object);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    /// Null if this thread has the turn already, as in a signal's handler.
    TensorObject* object_ = nullptr;
  };

  void enlist();
  void delist();

  std::uint32_t turns_given_ = 0;
  std::atomic<std::uint32_t> turns_done_ = 0;
  std::thread::id thread_in_turn_;
  /// How many forks lay behind the process when the last turn was given.
  int forks_ = 0;
  std::uint64_t time_ = 0;
  TensorObject* older_ = nullptr;
  TensorObject* newer_ = nullptr;
};

inline constexpr std::size_t dtype_count = static_cast<std::size_t>(complex128) + 1;

struct DTypeObject {
  DType dtype;
};

struct DeviceObject {
  Device device;
};

/// Set by `bind_tensor`.
inline nb::handle tensor_class;

/// Null if `value` is no Tensor.
inline TensorObject* as_tensor_object(nb::handle value) {
  return value.type().is(tensor_class) && nb::inst_ready(value) ? nb::inst_ptr<TensorObject>(value)
                                                                : nullptr;
}

nb::object to_python(Tensor tensor);
nb::object to_python(SharedTensor tensor);
nb::object to_python(DType dtype);
nb::object to_python(Device device);
/// A tuple.
nb::object to_python(const Shape& shape);
/// A list.
nb::object to_python(const std::vector<Tensor>& tensors);

/// A function of the package's Python side, such as ("tilery._arrays", "asarray").
nb::object python_function(const char* module, const char* name);

}  // namespace tilery::python
