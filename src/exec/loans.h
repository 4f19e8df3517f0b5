#pragma once

#include <functional>
#include <vector>

#include "runtime/backend.h"

namespace tilery::exec {

/// Calls `launch`, which queues work on `buffers`, and keeps the terms of those that are borrowed:
/// it waits for the device unless all are stream-ordered, and their owners outlive the work even if
/// something throws.
void use_buffers(const runtime::Backend& backend, std::vector<runtime::BufferPtr> buffers,
                 const std::function<void()>& launch);

}  // namespace tilery::exec
