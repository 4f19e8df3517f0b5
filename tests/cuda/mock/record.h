#pragma once

#include <array>

namespace tilery::test {

/// What the mock driver has seen, under the symbol `mock_record`.
struct MockRecord {
  /// The start of the last module that was loaded.
  std::array<char, 1024> image{};
  int plain_allocations = 0;
  int plain_frees_when_idle = 0;
};

}  // namespace tilery::test
