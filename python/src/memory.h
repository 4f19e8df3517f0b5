#pragma once

#include <optional>

#include "objects.h"

namespace tilery::python {

/// Over a DLPack capsule or a host array, if that can be read where it lies. `dtype` is what its
/// bits mean, for a type that NumPy cannot hand over.
std::optional<Tensor> borrow_memory(nb::handle source, std::optional<DType> dtype = {},
                                    bool stream_ordered = false);

/// The memory where it lies, as an object with the buffer protocol and `__dlpack__`, which knows
/// nothing of streams. Only a caller that knows all its holders may ask to write.
nb::object exported(const Tensor& x, bool writable, std::optional<DType> bits_as = {});

}  // namespace tilery::python
