#pragma once

#include <span>

#include "objects.h"

// Tensors that stand for Python's numbers while a function is captured.
namespace tilery::python {

inline bool is_weak(nb::handle value) {
  const TensorObject* const object = peek_at_tensor_object(value);
  return object != nullptr && object->is_weak;
}

/// Of rank 0. It is widened to int64, float64 or complex128.
nb::object weak_tensor(Tensor value);

/// A number that promotes as `weak` does.
Scalar example_of(nb::handle weak);

/// `weak` in the dtype that a number would take beside the arrays among `operands`.
Tensor fitted_to(nb::handle weak, std::span<PyObject* const> operands);

/// The module that knows how a captured function's numbers follow from those of the call.
inline constexpr const char* formulas = "tilery._compile.formulas";

/// Whether it is a scalar in a capture, of which that module may know.
bool may_have_formula(nb::handle value);

}  // namespace tilery::python
