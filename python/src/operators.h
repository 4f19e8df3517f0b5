#pragma once

#include "objects.h"

namespace tilery::python {

/// What gives operators, subscripts and `size` their meaning in another library while `fuse` runs
/// code that was written for it. Null otherwise. See _dialects.py.
nb::object current_dialect();

/// `module` gets the context variable that holds the dialect.
void bind_operators(nb::module_& module, nb::class_<TensorObject>& tensor);

}  // namespace tilery::python
