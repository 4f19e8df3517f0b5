#pragma once

#include "runtime/backend.h"

namespace tilery::cuda {

/// Does not load the driver, nor check that the GPU exists.
const runtime::Backend& backend(int index);

}  // namespace tilery::cuda
