#include "rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "tilery/evaluation.h"

namespace tilery::bench {

std::int64_t default_batch(const Matrices& kind, Device device) {
  const int n = kind.n;
  if (device.is_cuda()) {
    if (n > 128) return std::max<std::int64_t>(1, (std::int64_t{512} * 128 * 128) / n / n);
    return n <= 3 ? 1 << 20 : n <= 32 ? 16384 : n <= 64 ? 2048 : 512;
  }
  // The power of two for each thread that keeps a peer busy for about 30 ms.
  const double microseconds =
      (0.04 + 0.00035 * n) * n * n * (kind.is_single() ? 1 : 1.5) * (kind.is_complex() ? 2 : 1);
  const long doublings = std::lround(std::log2(30e3 / microseconds));
  return std::int64_t{thread_count()} << std::max(doublings, n <= 128 ? 4L : 1L);
}

std::optional<double> target_speed_up(const Matrices& kind, Device device) {
  // On the CPU for float32 and float64, then on the GPU.
  static const std::map<int, std::array<double, 4>> targets{
      {3, {6, 3, 150, 120}},  {6, {8, 4, 14, 12}},  {8, {7, 3.5, 10, 8}},
      {16, {4, 2.5, 5, 2.5}}, {32, {3, 2, 3, 2.5}}, {64, {2, 1.5, 2, 1.5}}};
  if (kind.is_complex()) return {};
  if (kind.n >= 128) return 0.95;
  const auto row = targets.find(kind.n);
  if (row == targets.end()) return {};
  return row->second[(device.is_cuda() ? 2 : 0) + (kind.is_single() ? 0 : 1)];
}

}  // namespace tilery::bench
