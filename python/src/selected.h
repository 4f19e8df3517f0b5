#pragma once

#include <functional>
#include <optional>
#include <span>

#include "objects.h"
#include "tilery/selected.h"

// Tensors whose mask has not been counted. `as_tensor_object` counts it, so only these see them.
namespace tilery::python {

struct Uncounted {
  Selected selected;
  /// For a real or imaginary part, the tensor that it is a view of, and which it is.
  nb::object parent{};
  Array (Array::*part)() const = nullptr;
  /// Where it was made. That is the line to name if a capture cannot count it.
  nb::object traceback{};
};

inline bool is_uncounted(nb::handle value) {
  const TensorObject* const object = peek_at_tensor_object(value);
  return object != nullptr && object->uncounted != nullptr;
}

/// `x[key]`, or null if that is better listed now.
nb::object uncounted_selection(nb::handle x, nb::handle key);
/// `target[key] = value`, if that needs no count. Says whether it did.
bool assign_uncounted(nb::handle target, nb::handle key, nb::handle value);
/// Null if `x` has been counted.
nb::object uncounted_part(nb::handle x, Array (Array::*part)() const);

using Elementwise = std::function<nb::object(PyObject* const*)>;
/// `function` of `operands`, or null unless some are uncounted and the result can stay so.
nb::object on_uncounted(std::span<PyObject* const> operands, const Elementwise& function);

}  // namespace tilery::python
