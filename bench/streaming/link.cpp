#include "cuda_driver.h"
#include "device_limits.h"
#include "host.h"

namespace tilery::bench {
namespace {

constexpr std::size_t bytes = std::size_t{256} << 20;

/// A stream, with memory at both ends.
struct Lane {
  Lane() {
    driver("cuStreamCreate", &stream, /*CU_STREAM_NON_BLOCKING*/ 1U);
    driver("cuMemAllocHost_v2", &host, bytes);
    driver("cuMemAlloc_v2", &device, bytes);
  }
  Lane(const Lane&) = delete;
  ~Lane() {
    driver("cuMemFree_v2", device);
    driver("cuMemFreeHost", host);
    driver("cuStreamDestroy_v2", stream);
  }

  void* stream = nullptr;
  void* host = nullptr;
  unsigned long long device = 0;
};

}  // namespace

Link measure_link(int gpu) {
  enter_gpu(gpu);
  const Lane up;
  const Lane down;
  const auto rate = [&](bool both_ways) {
    const auto copy = [&] {
      driver("cuMemcpyHtoDAsync_v2", up.device, up.host, bytes, up.stream);
      if (both_ways) driver("cuMemcpyDtoHAsync_v2", down.host, down.device, bytes, down.stream);
      driver("cuCtxSynchronize");
    };
    return bytes / time_calls(copy).front();
  };
  return {rate(false), rate(true)};
}

}  // namespace tilery::bench
