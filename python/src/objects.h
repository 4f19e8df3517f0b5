#pragma once

#include <nanobind/nanobind.h>

#include <utility>

#include "abi.h"
#include "interpreter.h"
#include "tilery/array.h"

// What Python's Tensor, DType and Device hold. The library's own types are converted, not bound, so
// that a function which takes a dtype also takes NumPy's, or its name.
namespace tilery::python {

struct Uncounted;

/// All of it is used under the GIL, which any evaluation releases.
class TensorObject {
 public:
  explicit TensorObject(Array&& array);
  TensorObject(const TensorObject&) = delete;
  TensorObject& operator=(const TensorObject&) = delete;
  ~TensorObject();

  /// Counts the objects that have been made.
  static std::uint64_t clock();
  /// Whether more than `count` of those that were made after `time` are alive.
  static bool outnumber(std::int64_t count, std::uint64_t time);
  bool is_newer_than(std::uint64_t time) const { return time_ > time; }

  /// Makes `array` what `uncounted` stands for.
  void count();

  Array array;
  /// If it is there, `array` means nothing yet. See selected.h.
  std::shared_ptr<const Uncounted> uncounted;
  /// It stands for a Python number that is not known yet, and so has a kind but no width.
  bool is_weak = false;

 private:
  std::uint64_t time_;
  TensorObject* older_;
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

/// Null if `value` is no Tensor. It may be uncounted.
inline TensorObject* peek_at_tensor_object(nb::handle value) {
  return value.type().is(tensor_class) && nb::inst_ready(value) ? nb::inst_ptr<TensorObject>(value)
                                                                : nullptr;
}

/// Likewise, but with its array.
inline TensorObject* as_tensor_object(nb::handle value) {
  TensorObject* const object = peek_at_tensor_object(value);
  if (object != nullptr && object->uncounted) [[unlikely]] {
    object->count();
  }
  return object;
}

nb::object to_python(Tensor tensor);
nb::object to_python(Array&& array);
/// Likewise, but in a dialect, which has no scalars, rank 0 is writable too.
nb::object result_to_python(Array&& array);
nb::object to_python(DType dtype);
nb::object to_python(Device device);
/// A tuple.
nb::object to_python(const Shape& shape);
/// A list.
nb::object to_python(const std::vector<Tensor>& tensors);

/// For what CPython calls directly: the result of `body`, or else null with its exception raised.
PyObject* entered(const auto& body) noexcept {
  try {
    return body().release().ptr();
  } catch (const std::exception&) {
    raise_in_python(std::current_exception());
    return nullptr;
  }
}

/// A function of the package's Python side, such as ("tilery._arrays", "asarray").
nb::object python_function(const char* module, const char* name);

}  // namespace tilery::python
