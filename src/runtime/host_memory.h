#pragma once

#include "runtime/buffer.h"

namespace tilery::runtime {

/// Uninitialised host memory, or a MemoryError. Large blocks get huge pages and return to a
/// bounded cache, because page faults on fresh memory cost more than most kernels.
BufferPtr allocate_host(std::int64_t bytes);

/// A MemoryError if the machine cannot hold so much beside the buffers that there are, and what
/// other code has taken.
void require_host_memory(std::int64_t bytes);

/// What buffers could still take, beside all that the machine's programs hold, without swapping.
std::int64_t spare_host_memory();

/// Empties that cache.
void release_cached_host_memory();

}  // namespace tilery::runtime
