#pragma once

#include <cstdint>
#include <functional>

namespace tilery::runtime {

/// Calls `task(i)` for every i in [0, count), on up to `thread_count()` threads, and waits.
/// Any thread may call this, also a task and the child of a fork. If a task or the supervisor
/// throws, the tasks that have not begun are skipped and the exception leaves here.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task);

/// For a long task to ask as it runs: false if its loop has been stopped, and it should return.
bool keep_going();

}  // namespace tilery::runtime
