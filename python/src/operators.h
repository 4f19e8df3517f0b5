#pragma once

#include <vector>

#include "objects.h"

namespace tilery::python {

void add_operator_slots(std::vector<PyType_Slot>& slots);

}  // namespace tilery::python
