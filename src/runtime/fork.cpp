#include "runtime/fork.h"

#include <pthread.h>

namespace tilery::runtime {
namespace {

// Guards read and `fork` writes. The writer goes first, or busy threads would starve it.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = open_gate;
thread_local int depth = 0;

// The child cannot unlock: its thread has another id than the one that locked.
[[maybe_unused]] const int registered =
    pthread_atfork([] { pthread_rwlock_wrlock(&gate); }, [] { pthread_rwlock_unlock(&gate); },
                   [] { gate = open_gate; });

}  // namespace

bool ForkGuard::is_held() { return depth > 0; }

void ForkGuard::enter() {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate);
}

void ForkGuard::leave() {
  if (--depth == 0) pthread_rwlock_unlock(&gate);
}

}  // namespace tilery::runtime
