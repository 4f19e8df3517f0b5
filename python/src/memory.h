#pragma once

#include <memory>

#include "objects.h"

namespace tilery::python {

/// Keeps an array alive while its memory is borrowed.
std::shared_ptr<const void> owner_of(nb::handle array);

}  // namespace tilery::python
