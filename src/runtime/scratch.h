#pragma once

#include <cstddef>
#include <cstdint>

namespace tilery::runtime {

/// Memory of the calling thread's own, aligned like a buffer and valid until its next call.
std::byte* thread_scratch(std::int64_t bytes);

}  // namespace tilery::runtime
