#pragma once

#include <exception>

#include "tilery/supervisor.h"

namespace tilery::python {

/// Releases the GIL during work, and lets signal handlers run, so that Ctrl-C stops that work.
extern const Supervisor interpreter;

/// Lets the interpreter exit with its own status, whatever other threads are doing in Tilery.
void prepare_for_exit();

/// Sets the built-in exception that stands for `thrown`, which is a `std::exception`.
void raise_in_python(const std::exception_ptr& thrown);

}  // namespace tilery::python
