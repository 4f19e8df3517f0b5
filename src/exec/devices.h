#pragma once

#include "runtime/backend.h"

namespace tilery::exec {

const runtime::Backend& backend_of(Device device);

}  // namespace tilery::exec
