#pragma once

#include "objects.h"

namespace tilery::python {

void bind_operators(nb::class_<TensorObject>& tensor);

}  // namespace tilery::python
