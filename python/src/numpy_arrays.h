#pragma once

#include <optional>

#include "objects.h"

// NumPy's own arrays and scalars, through the buffer protocol, which calls no code of Python's.
namespace tilery::python {

/// Of exactly that class.
bool is_numpy_array(nb::handle value);

/// A copy of a scalar, or of a small array.
std::optional<Array> small_numpy_copy(nb::handle value);

/// The memory of an array, if that can be read where it lies.
std::optional<Loan::Lent> lent_by_numpy(nb::handle array);

/// A new array for `x`, which is small and at hand.
nb::object numpy_copy(const Array& x);

}  // namespace tilery::python
