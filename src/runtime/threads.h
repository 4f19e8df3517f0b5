#pragma once

#include <cstdint>
#include <functional>

namespace tilery::runtime {

/// Calls `task(i)` for every i in [0, count), on up to `thread_count()` threads, and waits.
/// A task must not throw. Any thread may call this, also a task and the child of a fork.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

}  // namespace tilery::runtime
