#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "ops/checks.h"

namespace tilery::ops {

/// Surrounds the one call of a body that stands for all its steps, or for none.
class BodyScope : public CapturedChecks {
 public:
  BodyScope() : outer_(std::exchange(current_, ++count_)) {}
  ~BodyScope() override { current_ = outer_; }

  /// Of this thread's innermost, or 0. Later ones have greater numbers.
  static std::uint64_t number() { return current_; }

 private:
  static inline constinit std::atomic<std::uint64_t> count_ = 0;
  static inline constinit thread_local std::uint64_t current_ = 0;

  std::uint64_t outer_;
};

}  // namespace tilery::ops
