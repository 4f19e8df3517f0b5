#pragma once

#include <span>

#include "objects.h"

// What the fused call that this thread is in changes about the meaning of tensors.
namespace tilery::python {

/// The module that gives operators another meaning than NumPy's, or null.
nb::object current_dialect();

/// Whether PyTorch and NumPy give an elementwise result of these one dtype and one layout: they are
/// real numbers, and tensors of float32 or of float64 on one device whose axes are in order.
bool are_ordinary(std::span<PyObject* const> operands);

struct CallRules {
  /// Whether an export is a view like any other, which an assignment writes through to.
  bool exports_are_views = false;
  /// Whether `x += y` makes a new tensor, as it does with JAX's arrays.
  bool has_values = false;
};

inline constinit thread_local CallRules call_rules;

}  // namespace tilery::python
