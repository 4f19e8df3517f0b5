#pragma once

#include <nanobind/nanobind.h>

#include <mutex>
#include <utility>

#include "interpreter.h"
#include "tilery/tensor.h"

// What Python's Tensor, DType and Device hold. The library's own types are converted, not bound, so
// that a function which takes a dtype also takes NumPy's, or its name.
namespace tilery::python {

namespace nb = nanobind;

struct TensorObject {
  /// Read it by copying, under the GIL: another thread may rebind it while the GIL is released.
  Tensor tensor;
  /// Threads that assign to parts of one tensor take turns, so that no part is lost.
  std::mutex assigning{};
  bool was_assigned = false;

  /// Calls `change` with the tensor, which it may rebind.
  template <class Change>
  void modify(Change change) {
    std::unique_lock turn(assigning, std::try_to_lock);
    if (!turn) {
      void* const state = interpreter.begin_work();
      turn.lock();
      interpreter.end_work(state);
    }
    change(tensor);
    was_assigned = true;
  }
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
nb::object to_python(DType dtype);
nb::object to_python(Device device);
/// A tuple.
nb::object to_python(const Shape& shape);
/// A list.
nb::object to_python(const std::vector<Tensor>& tensors);

/// A function of the package's Python side, such as ("tilery._arrays", "asarray").
nb::object python_function(const char* module, const char* name);

}  // namespace tilery::python
