#pragma once

namespace tilery::bench {

/// Bytes a second from pinned host memory to a GPU.
struct Link {
  double alone = 0;
  /// While as many come back.
  double both_ways = 0;
};

Link measure_link(int gpu);

}  // namespace tilery::bench
