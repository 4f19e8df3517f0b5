#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "kernel/checks.h"

namespace tilery::kernel::checks {

/// Every length from 0 to past twice the group.
inline Sweep short_lengths(int size, int spacing = 1024) {
  return {nullptr, nullptr, spacing, 0, 2 * size + 2, 1};
}

/// About `count` lengths, up to past two of the largest tiles that a scan takes.
inline Sweep long_lengths(int size, int count, int spacing = 1024) {
  const int last = 35 * size;
  // A step that 2 and 3 do not divide meets every tail and both alignments.
  return {nullptr, nullptr, spacing, 0, last, last / count / 6 * 6 + 1};
}

inline void expect_no_failure(const std::vector<Report>& reports, int size) {
  for (std::size_t item = 0; item < reports.size(); ++item) {
    ASSERT_GT(reports[item].checks, 0) << "work-item " << item % size << " of " << size;
    ASSERT_EQ(reports[item].line, 0) << "that line of checks.h failed for work-item " << item % size
                                     << " of " << size << " at length " << reports[item].length;
  }
}

}  // namespace tilery::kernel::checks
