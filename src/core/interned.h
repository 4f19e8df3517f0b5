#pragma once

#include <atomic>
#include <memory>

namespace tilery {

/// A value that is built on first use and lives as long as the process. It takes no lock, so a
/// fork cannot leave one held; threads that race both build, and all get the winner's value.
template <class T>
class Interned {
 public:
  template <class Build>
  const T& get(Build build) {
    const T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    auto built = std::make_unique<const T>(build());
    return value_.compare_exchange_strong(value, built.get()) ? *built.release() : *value;
  }

 private:
  std::atomic<const T*> value_{nullptr};
};

}  // namespace tilery
