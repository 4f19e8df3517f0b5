#pragma once

#include "tilery/tape.h"

namespace tilery::python {

/// The threads that differentiate PyTorch's code. While there is none, nothing need be asked.
inline constinit int pausing_threads = 0;

}  // namespace tilery::python
