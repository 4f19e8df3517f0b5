#include "signals.h"

#include <atomic>
#include <csignal>

#include "tilery/error.h"
#include "tilery/supervisor.h"

namespace tilery::cli {
namespace {

std::atomic<int> received = 0;

void throw_if_signalled(void* /*state*/) {
  if (received != 0) throw Error("interrupted");
}

}  // namespace

void unwind_on_signals() {
  set_supervisor({.check = throw_if_signalled});
  for (const int number : {SIGINT, SIGHUP, SIGTERM}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    // As under nohup.
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int arrived) { received = arrived; };
    action.sa_flags = SA_RESETHAND;
    sigaction(number, &action, nullptr);
  }
}

void die_if_signalled() {
  if (received != 0) std::raise(received);
}

}  // namespace tilery::cli
