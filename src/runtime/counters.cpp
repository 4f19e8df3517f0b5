#include "runtime/counters.h"

#include "tilery/evaluation.h"
#include "version.inc"

namespace tilery {
namespace runtime {

void Counters::note_allocation(std::int64_t bytes) {
  const std::int64_t now = bytes_in_use += bytes;
  std::int64_t peak = peak_bytes;
  while (now > peak && !peak_bytes.compare_exchange_weak(peak, now)) {
  }
}

Counters& counters() {
  static constinit Counters instance;
  return instance;
}

}  // namespace runtime

Stats stats() {
  const runtime::Counters& counters = runtime::counters();
  return {.compiles = counters.compiles,
          .disk_hits = counters.disk_hits,
          .launches = counters.launches,
          .plans = counters.plans,
          .plan_hits = counters.plan_hits,
          .compile_seconds = static_cast<double>(counters.compile_nanoseconds) * 1e-9,
          .bytes_in_use = counters.bytes_in_use,
          .peak_bytes = counters.peak_bytes};
}

void reset_peak_bytes() {
  runtime::counters().peak_bytes = runtime::counters().bytes_in_use.load();
}

std::string version() { return TILERY_VERSION; }

}  // namespace tilery
