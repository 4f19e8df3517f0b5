#include "runtime/fork.h"

#include <pthread.h>

#include "tilery/supervisor.h"

namespace tilery {
namespace {

// Guards read and `fork` writes. The writer goes first, or busy threads would starve it.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = open_gate;
thread_local int depth = 0;
/// The handlers are registered many times, and only the outermost pair counts.
thread_local int closings = 0;

void close_gate() {
  if (closings++ == 0) pthread_rwlock_wrlock(&gate);
}

void reopen_gate() {
  if (--closings == 0) pthread_rwlock_unlock(&gate);
}

/// The child cannot unlock: its thread has another id than the one that locked.
void renew_gate() {
  closings = 0;
  gate = open_gate;
}

[[maybe_unused]] const bool registered = (runtime::ForkGuard::precede_fork_handlers(), true);

}  // namespace

void halt_other_threads() {
  close_gate();
  ++depth;
}

namespace runtime {

bool ForkGuard::is_held() { return depth > 0; }

void ForkGuard::precede_fork_handlers() { pthread_atfork(close_gate, reopen_gate, renew_gate); }

void ForkGuard::enter() {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate);
}

void ForkGuard::leave() {
  if (--depth == 0) pthread_rwlock_unlock(&gate);
}

}  // namespace runtime
}  // namespace tilery
