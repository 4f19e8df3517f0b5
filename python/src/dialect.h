#pragma once

#include <nanobind/nanobind.h>

namespace tilery::python {

/// What gives operators, subscripts and `size` their meaning in another library while `fuse` runs
/// code that was written for it. Null otherwise. See _dialects.py.
nanobind::object current_dialect();

/// Adds the context variable that holds it.
void bind_dialect(nanobind::module_& module);

}  // namespace tilery::python
