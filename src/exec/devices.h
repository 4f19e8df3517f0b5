#pragma once

#include "runtime/backend.h"

namespace tilery::exec {

const runtime::Backend& backend_of(Device device);

/// Makes our later work on `device` come after all that other libraries have queued there.
void follow_other_libraries(Device device);

}  // namespace tilery::exec
