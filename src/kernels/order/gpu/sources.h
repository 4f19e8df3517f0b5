#pragma once

#include <string>

#include "tilery/dtype.h"

// Each of these instantiates one kernel of the .cuh files beside it.
namespace tilery::order {

inline constexpr int search_threads = 256;

std::string network_source(int element_bytes, int threads);
std::string count_digits_source(int element_bytes);
std::string sum_counts_source();
/// `position_bytes` is 4 or 8, or 0 if elements move alone.
std::string move_by_digit_source(int element_bytes, int position_bytes);
std::string search_source(DType dtype);

}  // namespace tilery::order
