#pragma once

#include <string>

#include "tilery/dtype.h"

// Each of these instantiates one kernel of the .cuh files beside it.
namespace tilery::order {

inline constexpr int search_threads = 256;

/// Which kernels a radix sort needs.
struct RadixForm {
  int element_bytes;
  /// 4 or 8, or 0 if elements move alone.
  int cargo_bytes;
  /// 4 or 8, for places in a row.
  int index_bytes;

  /// Of a block, and the elements of each: what fits 48 KiB of shared memory and the registers.
  static constexpr int threads = 256;
  int items() const { return element_bytes == 8 || cargo_bytes == 8 ? 16 : 24; }
};

std::string network_source(int element_bytes, int threads);
std::string count_digits_source(const RadixForm& form);
std::string move_by_digit_source(const RadixForm& form);
std::string search_source(DType dtype);

}  // namespace tilery::order
