#include "rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "tilery/evaluation.h"

namespace tilery::bench {
namespace {

struct Aim {
  double on_cpu;
  double on_gpu;
};

// For float32 and float64.
const std::map<int, std::array<Aim, 2>> tiny_aims{
    {3, {{{6, 150}, {3, 120}}}}, {6, {{{8, 14}, {4, 12}}}}, {8, {{{7, 10}, {3.5, 8}}}}};
// For float32. The other dtypes are to reach two thirds, and nothing is to lose.
const std::map<int, Aim> aims{{16, {10, 12}},  {32, {6, 7}},      {64, {4, 5}},
                              {128, {2.5, 3}}, {256, {1.5, 2.5}}, {512, {1.2, 2.5}},
                              {1024, {1, 1.5}}};

std::int64_t main_batch(const Matrices& kind, Device device) {
  const int n = kind.n;
  if (device.is_cuda()) {
    if (n > 512) return std::max<std::int64_t>(1, (std::int64_t{60} << 20) / n / n);
    if (n > 64) return n <= 128 ? 512 : n <= 256 ? 128 : 64;
    return n <= 3 ? 1 << 20 : n <= 32 ? 16384 : 2048;
  }
  // The power of two for each thread that keeps a peer busy for about 30 ms.
  const double microseconds =
      (0.04 + 0.00035 * n) * n * n * (kind.is_single() ? 1 : 1.5) * (kind.is_complex() ? 2 : 1);
  const long doublings = std::lround(std::log2(30e3 / microseconds));
  return std::int64_t{thread_count()} << std::max(doublings, n <= 128 ? 4L : n <= 512 ? 2L : 1L);
}

}  // namespace

std::vector<std::int64_t> default_batches(const Matrices& kind, Device device) {
  std::vector<std::int64_t> batches{main_batch(kind, device)};
  if (device.is_cuda() && kind.n == 512) batches.push_back(640);
  if (aims.contains(kind.n)) batches.insert(batches.end(), {40, 1});
  return batches;
}

std::optional<double> target_speed_up(const Matrices& kind, Device device) {
  const auto on_device = [&](Aim aim) { return device.is_cuda() ? aim.on_gpu : aim.on_cpu; };
  if (const auto row = aims.find(kind.n); row != aims.end()) {
    if (kind.count < main_batch(kind, device)) return 1;
    return std::max(on_device(row->second) * (kind.dtype == float32 ? 1 : 2.0 / 3), 1.0);
  }
  const auto row = tiny_aims.find(kind.n);
  if (row == tiny_aims.end() || kind.is_complex()) return {};
  return on_device(row->second[kind.is_single() ? 0 : 1]);
}

}  // namespace tilery::bench
