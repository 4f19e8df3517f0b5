#pragma once

#include <cstdint>

namespace tilery::runtime {

/// The machine's memory, or its container's share of that, and its swap.
std::int64_t usable_memory_bytes();

}  // namespace tilery::runtime
