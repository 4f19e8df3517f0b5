#pragma once

#include <optional>

#include "objects.h"

namespace tilery::python {

/// The memory where it lies, as an object with the buffer protocol and `__dlpack__`, which knows
/// nothing of streams. Only a caller that knows all its holders may ask to write.
nb::object exported(const Tensor& x, bool writable, std::optional<DType> bits_as = {});

}  // namespace tilery::python
