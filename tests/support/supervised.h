#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <utility>

#include "tilery/supervisor.h"

namespace tilery::test {

struct Interrupted {};

/// Supervises the test's one thread, and expects the hooks to be called in their promised order.
class Supervised {
 public:
  explicit Supervised(std::function<void()> on_check = [] {}) : on_check_(std::move(on_check)) {
    instance = this;
    set_supervisor({begin_work, end_work, check});
  }
  ~Supervised() {
    set_supervisor({});
    EXPECT_FALSE(is_working_);
  }
  Supervised(const Supervised&) = delete;
  Supervised& operator=(const Supervised&) = delete;

  int begun() const { return begun_; }

 private:
  static void* begin_work() {
    EXPECT_FALSE(std::exchange(instance->is_working_, true));
    ++instance->begun_;
    return instance;
  }
  static void end_work(void* state) {
    EXPECT_EQ(state, instance);
    EXPECT_TRUE(std::exchange(instance->is_working_, false));
  }
  static void check(void* state) {
    EXPECT_EQ(state, instance);
    // As an interpreter takes its lock back to run a handler.
    EXPECT_TRUE(std::exchange(instance->is_working_, false));
    const std::unique_ptr<Supervised, void (*)(Supervised*)> resume(
        instance, [](Supervised* self) { self->is_working_ = true; });
    instance->on_check_();
  }

  static inline Supervised* instance = nullptr;
  std::function<void()> on_check_;
  bool is_working_ = false;
  int begun_ = 0;
};

/// Interrupts `work` at its third check, by when it is well under way.
inline void expect_interrupted(const std::function<void()>& work) {
  const Supervised supervised([checks = 0]() mutable {
    if (++checks == 3) throw Interrupted();
  });
  EXPECT_THROW(work(), Interrupted);
}

}  // namespace tilery::test
