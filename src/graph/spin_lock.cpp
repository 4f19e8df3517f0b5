#include "graph/spin_lock.h"

#include <pthread.h>

namespace tilery::graph {

constinit std::uint32_t SpinLock::generation = 1;
const int SpinLock::generation_follows_fork =
    pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace tilery::graph
