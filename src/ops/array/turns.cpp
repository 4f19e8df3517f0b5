#include "ops/array/turns.h"

#include <pthread.h>

#include <utility>

#include "core/fail.h"
#include "runtime/supervision.h"

namespace tilery::ops {
namespace {

int forks = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

Turns::Turn::Turn(Turns& turns) {
  // The threads that had turns do not live on in the child of a fork, and new ones get their ids.
  if (std::exchange(turns.forks_, forks) != forks) {
    turns.done_ = turns.given_;
    turns.thread_in_turn_ = {};
    turns.is_changing_ = false;
  }
  if (turns.thread_in_turn_ == std::this_thread::get_id()) return;
  number_ = turns.given_++;
  if (turns.done_ != number_) {
    const runtime::Work waiting;
    for (std::uint32_t done = 0; (done = turns.done_) != number_;) turns.done_.wait(done);
  }
  turns.thread_in_turn_ = std::this_thread::get_id();
  turns_ = &turns;
}

Turns::Turn::~Turn() {
  if (turns_ == nullptr || turns_->done_ != number_) return;
  turns_->thread_in_turn_ = {};
  if (++turns_->done_ != turns_->given_) turns_->done_.notify_all();
}

Turns::Change::Change(Turns& turns) : turn_(turns), turns_(turns) {
  if (std::exchange(turns.is_changing_, true)) {
    fail<Error>("assign: this code has interrupted another write to the same tensor");
  }
}

bool Turns::is_changing_here() const {
  return is_changing_ && forks_ == forks && thread_in_turn_ == std::this_thread::get_id();
}

}  // namespace tilery::ops
