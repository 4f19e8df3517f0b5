#pragma once

#include "kernels/order/portable/keys.h"

// What the host and the kernels of the GPU's sorts agree on.
namespace tilery::order {

/// Each thread of a sorting network holds 2^3 elements.
inline constexpr int network_thread_bits = 3;

inline constexpr int digit_bits = 8;
inline constexpr int digit_count = 1 << digit_bits;
/// Of a count on the board, which tell its pass and its kind.
inline constexpr int radix_tag_bits = 5;

struct RadixProgress {
  /// A bit for each pass in which the digits of some row differ. The others are skipped.
  unsigned needed_passes;
  /// The next tile of each pass.
  unsigned tickets[8];
};

struct RadixBuffers {
  void* elements;
  /// What moves with each element.
  void* cargo;
};

/// A stable sort of each row by the lowest `passes` digits of its keys.
struct RadixSort {
  Rows rows;
  /// Null for 0, 1, 2, ... in each row.
  void* cargo = nullptr;
  /// Passes write to these in turn, so that the last writes to `last`.
  RadixBuffers last{};
  RadixBuffers spare{};
  /// All three start as zeros. The totals are [rows, passes, digits], the board [tiles, digits].
  RadixProgress* progress = nullptr;
  void* totals = nullptr;
  void* board = nullptr;
  /// The blocks of each row.
  long long parts = 0;
  int passes = 0;
  int pass = 0;
};

}  // namespace tilery::order
