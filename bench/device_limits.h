#pragma once

#include <cstddef>

namespace tilery::bench {

/// The best that a device did without Tilery, each as a rate a second.
struct Limits {
  double bytes_read = 0;
  /// Those read and those written, together.
  double bytes_copied = 0;
  /// A subtraction and a fused multiply-add, in float32.
  double squared_differences = 0;
};

/// Each pass touches `footprint` bytes, so that the caches help it as much as a workload of that
/// size.
Limits measure_cpu_limits(int threads, std::size_t footprint);
Limits measure_gpu_limits(int index);

/// Bytes a second from pinned host memory to a GPU.
struct Link {
  double alone = 0;
  /// While as many come back.
  double both_ways = 0;
};

Link measure_link(int gpu);

}  // namespace tilery::bench
