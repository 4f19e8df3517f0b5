#include "ops/array/turns.h"

#include <pthread.h>

#include <utility>

#include "runtime/supervision.h"

namespace tilery::ops {
namespace {

int forks = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

Turns::Turn::Turn(Turns& turns) {
  if (turns.thread_in_turn_ == std::this_thread::get_id()) return;
  // The threads that had turns do not live on in the child of a fork.
  if (std::exchange(turns.forks_, forks) != forks) turns.done_ = turns.given_;
  const std::uint32_t turn = turns.given_++;
  if (turns.done_ != turn) {
    const runtime::Work waiting;
    for (std::uint32_t done = 0; (done = turns.done_) != turn;) turns.done_.wait(done);
  }
  turns.thread_in_turn_ = std::this_thread::get_id();
  turns_ = &turns;
}

Turns::Turn::~Turn() {
  if (turns_ == nullptr) return;
  turns_->thread_in_turn_ = {};
  if (++turns_->done_ != turns_->given_) turns_->done_.notify_all();
}

}  // namespace tilery::ops
