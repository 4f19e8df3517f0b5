#pragma once

#include <cstdint>

#include "workloads.h"

namespace tilery::bench {

struct Measurement {
  double seconds = 0;
  double limit_seconds = 0;
  /// The memory bandwidth that the limit rests on.
  double bytes_a_second = 0;
  /// 0 if the peer did not run.
  double peer_seconds = 0;
  /// Peak memory beyond inputs and output: as Tilery counts it, and of the whole process.
  std::int64_t counted_bytes = 0;
  std::int64_t resident_bytes = 0;
};

/// Medians on random data. Throws if a result is wrong.
Measurement measure(const Workload& workload, Device device, bool with_peer);

}  // namespace tilery::bench
