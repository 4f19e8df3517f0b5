#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

namespace tilery::test {

inline std::int64_t mapped_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * 4096;
}

inline std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * 4096;
}

/// False under the sanitizers' presets. They and the guard pages take memory of their own.
inline bool has_plain_memory() { return std::getenv("TILERY_GUARD_PAGES") == nullptr; }

class OfPlainMemory : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_plain_memory()) GTEST_SKIP() << "guard pages change the use of memory";
  }
};

}  // namespace tilery::test
