#pragma once

#include <exception>

namespace tilery::python {

/// Sets the built-in exception that stands for `thrown`, which is a `std::exception`.
void raise_in_python(const std::exception_ptr& thrown);

}  // namespace tilery::python
