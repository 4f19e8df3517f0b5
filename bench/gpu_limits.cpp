#include "cuda_driver.h"
#include "device_limits.h"
#include "host.h"

namespace tilery::bench {
namespace {

// From CUdevice_attribute.
constexpr int clock_kilohertz = 13;
constexpr int multiprocessor_count = 16;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;

double float32_instructions_a_second(int device) {
  const auto attribute = [device](int which) {
    int value = 0;
    driver("cuDeviceGetAttribute", &value, which, device);
    return value;
  };
  const int capability = 10 * attribute(capability_major) + attribute(capability_minor);
  const int lanes = capability <= 80 ? 64 : 128;
  return 1e3 * attribute(clock_kilohertz) * attribute(multiprocessor_count) * lanes;
}

double bytes_copied_a_second() {
  constexpr std::size_t bytes = std::size_t{1} << 30;
  constexpr int batch = 10;
  unsigned long long source = 0;
  unsigned long long destination = 0;
  driver("cuMemAlloc_v2", &source, bytes);
  driver("cuMemAlloc_v2", &destination, bytes);
  void* const default_stream = nullptr;
  const auto times = time_calls([&] {
    for (int i = 0; i < batch; ++i) {
      driver("cuMemcpyDtoDAsync_v2", destination, source, bytes, default_stream);
    }
    driver("cuCtxSynchronize");
  });
  driver("cuMemFree_v2", source);
  driver("cuMemFree_v2", destination);
  return 2.0 * bytes * batch / times.front();
}

}  // namespace

Limits measure_gpu_limits(int index) {
  const int device = enter_gpu(index);
  const double copied = bytes_copied_a_second();
  return {copied, copied, float32_instructions_a_second(device) / 2};
}

}  // namespace tilery::bench
