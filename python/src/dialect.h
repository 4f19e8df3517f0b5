#pragma once

#include "objects.h"

// What the fused call that this thread is in changes about the meaning of tensors.
namespace tilery::python {

/// The module that gives operators another meaning than NumPy's, or null.
nb::object current_dialect();

struct CallRules {
  /// Whether an export is a view like any other, which an assignment writes through to.
  bool exports_are_views = false;
  /// Whether `x += y` makes a new tensor, as it does with JAX's arrays.
  bool has_values = false;
};

inline constinit thread_local CallRules call_rules;

}  // namespace tilery::python
