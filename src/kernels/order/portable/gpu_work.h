#pragma once

#include "kernels/order/portable/keys.h"

// What the host and the kernels of the GPU's sorts agree on.
namespace tilery::order {

/// Each thread of a sorting network holds 2^3 elements.
inline constexpr int network_thread_bits = 3;

inline constexpr int digit_bits = 8;
inline constexpr int digit_count = 1 << digit_bits;
/// One for each digit.
inline constexpr int radix_threads = digit_count;

/// The elements that a thread moves at a time: as many as fit in 48 KiB of shared memory.
TILERY_HOST_DEVICE constexpr int radix_items(int element_and_position_bytes) {
  const int fitting = 144 / element_and_position_bytes;
  return fitting < 16 ? fitting : 16;
}

/// A stable sort of each row by one digit of its keys. A block takes one chunk of one row.
struct RadixPass {
  const void* elements = nullptr;
  /// Null in the first pass, where they are 0, 1, 2, ...
  const void* positions = nullptr;
  /// With `final_positions`, the other two are not written.
  void* next_elements = nullptr;
  void* next_positions = nullptr;
  long long* final_positions = nullptr;
  /// [rows, digits, chunks + 1]: how often each digit occurs in a chunk, then before it in its row.
  long long* counts = nullptr;
  long long length = 0;
  long long chunk_length = 0;
  long long chunks = 0;
  long long shift = 0;
  Encoding encoding;
};

}  // namespace tilery::order
