#pragma once

#include <array>
#include <cstdint>
#include <functional>

namespace tilery::fft {

inline constexpr int lane_count = 4;

/// One element of each of several lines.
struct alignas(64) Bundle {
  std::array<double, lane_count> re;
  std::array<double, lane_count> im;
};

/// Transforms forwards, out of place.
using Butterflies = std::function<void(const Bundle* in, Bundle* out)>;

/// KissFFT's transform of length `n`, for one thread at a time. Each prime factor past 5 costs time
/// in proportion to itself. The bits are the same on every instruction set.
Butterflies butterflies(std::int64_t n);

}  // namespace tilery::fft
