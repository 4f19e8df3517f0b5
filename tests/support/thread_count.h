#pragma once

#include "tilery/evaluation.h"

namespace tilery::test {

/// Sets the number of threads, and later puts back what it was.
class ScopedThreadCount {
 public:
  explicit ScopedThreadCount(int count) { set_thread_count(count); }
  ~ScopedThreadCount() { set_thread_count(before_); }
  ScopedThreadCount(const ScopedThreadCount&) = delete;
  ScopedThreadCount& operator=(const ScopedThreadCount&) = delete;

 private:
  int before_ = thread_count();
};

}  // namespace tilery::test
