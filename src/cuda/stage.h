#pragma once

#include <memory>

#include "cuda/queue.h"
#include "runtime/buffer.h"
#include "runtime/stage.h"

namespace tilery::cuda {

/// Pinned memory and a stream of its own, for `twin`, which was allocated on `queue`.
std::unique_ptr<runtime::Stage> make_stage(const Queue& queue, runtime::BufferPtr twin);

}  // namespace tilery::cuda
